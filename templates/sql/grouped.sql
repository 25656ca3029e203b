{% from "sql/parts.sql" import items %}
{% include "sql/header.sql" %}
SELECT
  t.*,
{{ items(outputs, 2) }}
FROM {{ source }} AS t
-- GROUP BY () makes a stage run once per row, and only if it is used. A point has no hash, so the
-- planner cannot put a cache, which would cost far more than it saves, before a stage that reads it.
LEFT JOIN (SELECT NULL::point AS rb_no_cache GROUP BY ()) AS rb_0 ON TRUE
{% for steps in stages %}
{% if merges_inputs and not loop.last %}
CROSS JOIN LATERAL (
  SELECT
{{ items(steps, 4) }}
) AS rb_{{ loop.index }}
{% else %}
LEFT JOIN LATERAL (
  SELECT
{{ items(steps, 4) }},
    rb_0.rb_no_cache
  GROUP BY ()
) AS rb_{{ loop.index }} ON TRUE
{% endif %}
{% endfor %}
