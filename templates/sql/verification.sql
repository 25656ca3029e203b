-- Checks the exported rules on {{ dialect.title }}. It reads no table and changes nothing.
-- It returns the probes on which this engine differs from predict: no rows means it agrees.
-- Probes: {{ records | length }} of {{ n_probes }}.
WITH {{ probes }} AS (
{% if dialect.rows == "union" %}
  SELECT {% for name, _ in columns %}NULL AS {{ name }}{{ "" if loop.last else ", " }}{% endfor %} FROM DUAL WHERE 1 = 0
{% for record in records %}
  UNION ALL SELECT {{ record }}
{% endfor %}
{% else %}
{% set letter = "column" if dialect.rows == "bare" else "c" %}
  SELECT {% for name, _ in columns %}p.{{ letter }}{{ loop.index }} AS {{ name }}{{ "" if loop.last else ", " }}{% endfor %}

{% if dialect.rows == "array" %}
  FROM UNNEST(ARRAY<STRUCT<{% for _, type in columns %}c{{ loop.index }} {{ type }}{{ "" if loop.last else ", " }}{% endfor %}>>[
{% else %}
  FROM {{ "values(" if dialect.rows == "function" else "(VALUES" }}
{% endif %}
{% for record in records %}
    ({{ record }}){{ "" if loop.last else "," }}
{% endfor %}
  {{ "]" if dialect.rows == "array" }}) AS p{% if dialect.rows == "named" %} ({% for _ in columns %}c{{ loop.index }}{{ "" if loop.last else ", " }}{% endfor %}){% endif %}

{% endif %}
)
SELECT * FROM (
{{ select }}) AS s
WHERE CASE
  WHEN {{ agreements | join("\nAND ") | hang(4) }}
  THEN 0
  ELSE 1
END = 1
