{% from "sql/parts.sql" import correlated, items %}
{% include "sql/header.sql" %}
WITH rb_outcomes (rb_number, {{ columns.values() | join(", ") }}) AS (
  VALUES
{% for row in rows %}
    ({{ loop.index }}, {{ row | join(", ") }}){{ "" if loop.last else "," }}
{% endfor %}
)
SELECT
  t.*,
{{ items(outputs, 2) }}
FROM {{ source }} AS t
CROSS JOIN rb_outcomes AS o ON o.rb_number = (
{{ correlated(stages, merges_inputs) }}  SELECT {{ rule_number | hang(2) }}
{% if stages %}
  FROM rb_{{ stages | length }}
{% endif %}
)
