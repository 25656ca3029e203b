import os
import shutil
import subprocess

import duckdb
import pytest
import yaml

from rulebook import RulebookError
from rulebook.exporters.sql.dbt import to_dbt
from tests.commands import run
from tests.databases.engines import need
from tests.exporters import books

RULES = """rulebook 1
predict y: one of ("{{ no }}", "baker's")
input `{% x`: number
input home: one of ("{# own #}", "rent")
if `{% x` > 1 and home = "{# own #}" then "{{ no }}" ("{{ no }}": 0.75, "baker's": 0.25)
else "baker's"
"""
PROJECT = {"name": "risk", "profile": "risk", "flags": {"send_anonymous_usage_stats": False}}
OUTPUT = {
    "type": "duckdb", "path": "risk.duckdb",
    "config_options": {"autoinstall_known_extensions": False},
}  # fmt: skip
LOANS = """{% raw %}
SELECT * FROM (VALUES (2, '{# own #}'), (2, 'rent')) AS v ("{% x", home)
{% endraw %}"""


def test_dbt_builds_the_model_and_passes_its_tests(tmp_path):
    dbt = need(os.environ.get("RULEBOOK_TEST_DBT") or shutil.which("dbt"), "dbt-duckdb")
    (tmp_path / "credit.rules").write_text(RULES)
    models = tmp_path / "models"
    exported = run(
        "export", tmp_path / "credit.rules", "--to", "dbt", "--table", "loans", "-o", models
    )
    assert exported.exit_code == 0
    assert "{{ ref('loans') }}" in (models / "credit_scored.sql").read_text()
    (models / "loans.sql").write_text(LOANS)
    (tmp_path / "dbt_project.yml").write_text(yaml.dump(PROJECT))
    (tmp_path / "profiles.yml").write_text(yaml.dump({"risk": {"outputs": {"default": OUTPUT}}}))

    command = [dbt, "build", "--no-version-check", "--profiles-dir", "."]
    environment = os.environ | {"DO_NOT_TRACK": "1"}
    built = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "PASS=3" in built.stdout, built.stdout
    with duckdb.connect(tmp_path / "risk.duckdb") as database:
        result = database.sql('SELECT prediction, "probability_{{ no }}" FROM credit_scored')
        assert result.fetchall() == [("{{ no }}", 0.75), ("baker's", None)]


def test_a_dotted_table_is_a_source_and_the_schema_lists_the_outputs():
    files = to_dbt(books.credit(), "scored", "raw.loans", "postgres", names={"rule": "why"})
    assert "FROM {{ source('raw', 'loans') }} AS t" in files["scored.sql"]
    (described,) = yaml.safe_load(files["scored.yml"])["models"]
    assert [column["name"] for column in described["columns"]] == [
        "prediction", "why", "probability_bad", "probability_good", "reason", "used_stand_in",
    ]  # fmt: skip


@pytest.mark.parametrize("table", ["loans') }}", "a.b.c", "scored"])
def test_a_table_that_dbt_cannot_refer_to_is_refused(table):
    with pytest.raises(RulebookError, match="dbt"):
        to_dbt(books.credit(), "scored", table)
