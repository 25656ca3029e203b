{% from "sql/parts.sql" import items %}
{% include "sql/header.sql" %}
SELECT
  * EXCLUDE ({{ stem }}outcome{% for name, _ in levels %}, {{ name }}{% endfor %}),
  {{ stem }}outcome.*{{ ",\n  " ~ stem ~ "input.rb_stand_in AS " ~ flag_name if flag }}
FROM (
  SELECT *, CAST({{ rules | hang(2) }} AS STRUCT({% for name, type in columns %}{{ name }} {{ type }}{{ "" if loop.last else ", " }}{% endfor %})) AS {{ stem }}outcome
{% for name, steps in levels %}
  FROM (SELECT {{ "t.*" if loop.last else "*" }}, struct_pack(
{% for step in steps %}
    {{ step.name }} := {{ step.text }}{{ "" if loop.last else "," }}
{% endfor %}
{% if loop.last and flag %}
    , rb_stand_in := {{ flag | hang(4) }}
{% endif %}
  ) AS {{ name }}
{% endfor %}
  FROM {{ source }} AS t{{ ")" * levels | length }}
)
