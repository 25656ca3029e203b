{% from "sql/parts.sql" import items %}
{% include "sql/header.sql" %}
SELECT
  t.*,
{{ items(outputs, 2) }}
FROM {{ source }} AS t
{% for steps in stages %}
{{ dialect.lateral }} (
  SELECT
{{ items(steps, 4) }}
) AS rb_{{ loop.index }}
{% endfor %}
