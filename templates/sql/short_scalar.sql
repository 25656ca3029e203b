{% from "sql/parts.sql" import nested_steps %}
{% include "sql/header.sql" %}
WITH rb_outcomes (rb_rule{% for name, _ in columns %}, {{ name }}{% endfor %}) AS (VALUES
{% for row in outcomes %}
  ({{ row | join(", ") }}){{ "" if loop.last else "," }}
{% endfor %}
)
SELECT
  t.*{% for name, _ in columns %}, o.{{ name }}{% endfor %}{{ ",\n  " ~ flag | hang(2) ~ " AS " ~ flag_name if flag }}
FROM {{ source }} AS t
CROSS JOIN rb_outcomes AS o ON o.rb_rule = (
  SELECT {{ rules | hang(2) }}
{{ nested_steps(levels) }}
)
