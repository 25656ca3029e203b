{% from "sql/parts.sql" import items %}
{% include "sql/header.sql" %}
{% if text is defined %}
{{ text }}
{% else %}
SELECT
  t.*,
{{ items(outputs, 2) }}
FROM {{ source }} t
{% endif %}
