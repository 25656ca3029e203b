{% include "sql/header.sql" %}
{{ text }}
