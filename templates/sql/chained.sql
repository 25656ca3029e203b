{% from "sql/parts.sql" import items %}
{% include "sql/header.sql" %}
{% for steps in stages %}
{{ "WITH " if loop.first }}{{ stem }}{{ loop.index }} AS (
  SELECT
    {{ "t.*" if loop.first else "*" }},
{{ items(steps, 4) }}
  FROM {{ source ~ " AS t" if loop.first else stem ~ loop.index0 }}
){{ "" if loop.last else "," }}
{% endfor %}
SELECT
  * {{ dialect.exclude }} ({{ stages | sum(start=[]) | map(attribute="name") | list | comma_separated(2) | hang(2) }}),
{{ items(outputs, 2) }}
FROM {{ stem }}{{ stages | length }} AS t
