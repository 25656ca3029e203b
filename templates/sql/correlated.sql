{% from "sql/parts.sql" import correlated, items %}
{% include "sql/header.sql" %}
-- SQLite has no LATERAL, so each row's answers leave their subquery as one JSON array.
SELECT
  t.*,
{{ items(outputs, 2) }}
FROM {{ source }} AS t
CROSS JOIN json_each((
{{ correlated(stages, merges_inputs) }}  SELECT json_array(json_array({% for step in stages[-1] %}quote({{ step.name }}){{ "" if loop.last else ", " }}{% endfor %}))
  FROM rb_{{ stages | length }}
)) AS d
