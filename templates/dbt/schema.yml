version: 2

models:
  - name: {{ name }}
    description: "{{ purpose }}. Written by rulebook from the rules with fingerprint {{ fingerprint }}."
    columns:
{% for output, column in outputs.items() %}
      - name: {{ column }}
        quote: true
{% set role = roles.get(output) %}
{% if role == "prediction" %}
        description: "What the rules give. Every row gets an answer."
        data_tests:
          - not_null
{% elif role == "rule" %}
        description: "The rule that decided the row; null where an ensemble's members did."
{% elif role in ("reason", "code") %}
        description: "A reason for the decision, or its code, if there is one."
{% elif role == "points" %}
        description: "The scorecard's total; higher is safer. Null where an override decided."
{% elif output == "used_stand_in" %}
        description: "Whether a missing value or an unlisted label was read through a stand-in."
{% else %}
        description: "The probability of this class; null if the deciding rule has no shares."
{% endif %}
{% endfor %}
