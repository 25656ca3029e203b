{# Takes (name, text) pairs or steps. #}
{% macro items(named, width) %}
{% for item in named %}
{{ " " * width }}{{ item[1] | hang(width) }} AS {{ item[0] }}{{ "" if loop.last else ",\n" }}
{%- endfor %}
{% endmacro %}

{# The stages inside a subquery that reads the outer row. OFFSET keeps them from being merged. #}
{% macro correlated(stages, merges_inputs) %}
{% for steps in stages %}
  {{ "WITH " if loop.first }}rb_{{ loop.index }} AS (
    SELECT{{ "" if loop.first else " *," }}
{{ items(steps, 6) }}
    FROM {{ "(SELECT 1)" if loop.first else "rb_" ~ loop.index0 }}
{% if not merges_inputs %}
    LIMIT -1 OFFSET 0
{% endif %}
  ){{ "" if loop.last else "," }}
{% endfor %}
{% endmacro %}

{# Each level reads the one after it. #}
{% macro nested_steps(levels) %}
{% for name, steps in levels %}
  FROM (SELECT{{ "" if loop.last else " *," }}
{{ items(steps, 4) }}
{% endfor %}
  {% for name, _ in levels | reverse %}) AS {{ name }}{% endfor %}
{%- endmacro %}
