{% from "sql/parts.sql" import items %}
{% include "sql/header.sql" %}
-- MariaDB has no LATERAL, so JSON_TABLE gives names to the values worked out for each row.
SELECT
  t.*,
{{ items(outputs, 2) }}
FROM {{ source }} AS t
{% for steps in stages %}
CROSS JOIN JSON_TABLE(
  JSON_ARRAY(
{% for step in steps %}
{% if step.storage == "text" %}
    CONVERT({{ step.text | hang(4) }} USING utf8mb4){{ "" if loop.last else "," }}
{% else %}
    {{ step.text | hang(4) }}{{ "" if loop.last else "," }}
{% endif %}
{% endfor %}
  ),
  '$' COLUMNS (
{% for step in steps %}
    {{ step.name }} {{ "LONGBLOB" if step.storage == "text" else dialect.types[step.storage] }} PATH '$[{{ loop.index0 }}]'{{ "" if loop.last else "," }}
{% endfor %}
  )
) AS rb_{{ loop.index }}
{% endfor %}
