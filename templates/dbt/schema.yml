version: 2

models:
  - name: {{ name }}
    description: "Predicts {{ target }}. Written by rulebook from the rules with fingerprint {{ fingerprint }}."
    columns:
{% for output, column in outputs.items() %}
      - name: {{ column }}
        quote: true
{% if output == "prediction" %}
        description: "What the rules predict. Every row gets an answer."
        data_tests:
          - not_null
{% elif output == "rule" %}
        description: "The rule that decided the row; null where an ensemble's members did."
{% elif output == "reason" %}
        description: "The reason that the deciding rule gives, if any."
{% elif output == "used_stand_in" %}
        description: "Whether a missing value or an unlisted label was read through a stand-in."
{% else %}
        description: "The probability of this class; null if the deciding rule has no shares."
{% endif %}
{% endfor %}
