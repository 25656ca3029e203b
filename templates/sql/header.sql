{% if not (is_inner is defined and is_inner) %}
-- {{ purpose }}. Written by rulebook for {{ dialect.title }}: edit the rule file, not this.
-- Fingerprint of the rules: {{ fingerprint }}
{% for line in assumptions %}
-- {{ line }}
{% endfor %}
{% if dialect.advice and is_advised %}
-- {{ dialect.advice }}
{% endif %}
{% if view is defined and view %}
CREATE VIEW {{ view }} AS
{% endif %}
{% endif %}
