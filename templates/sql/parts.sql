{# Takes (name, text) pairs or steps. #}
{% macro items(named, width) %}
{% for item in named %}
{{ " " * width }}{{ item[1] | hang(width) }} AS {{ item[0] }}{{ "" if loop.last else ",\n" }}
{%- endfor %}
{% endmacro %}

{# The stages inside a subquery that reads the outer row. #}
{% macro correlated(stages, fence, n_merged) %}
{% for steps in stages %}
  {{ "WITH " if loop.first }}rb_{{ loop.index }} AS (
    SELECT{{ "" if loop.first else " *," }}
{{ items(steps, 6) }}
    FROM {{ "(SELECT 1)" if loop.first else "rb_" ~ loop.index0 }}
{% if loop.index0 >= n_merged %}
    {{ fence }}
{% endif %}
  ){{ "" if loop.last else "," }}
{% endfor %}
{% endmacro %}
