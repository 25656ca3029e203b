{% from "sql/parts.sql" import nested_steps %}
{% include "sql/header.sql" %}
SELECT
  t.*, {% for name, _ in columns %}o.{{ name }}{{ "" if loop.last else ", " }}{% endfor %}{{ ", r.rb_stand_in AS " ~ flag_name if flag }}
FROM {{ source }} AS t
{{ dialect.lateral }} (
  SELECT {{ rules | hang(2) }} AS rb_rule{{ ",\n  " ~ flag | hang(2) ~ " AS rb_stand_in" if flag }}
{{ nested_steps(levels) }}
) AS r
LEFT JOIN (VALUES
{% for row in outcomes %}
  ({{ row | join(", ") }}){{ "" if loop.last else "," }}
{% endfor %}
) AS o (rb_rule{% for name, _ in columns %}, {{ name }}{% endfor %}) ON o.rb_rule = r.rb_rule
