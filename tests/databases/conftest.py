from contextlib import closing

import pytest

from rulebook.databases.engines.connect import connect
from tests.databases import engines
from tests.databases.engines import on


@pytest.fixture(scope="session")
def postgres_url():
    with engines.postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def mariadb_url():
    with engines.mariadb_server() as url:
        yield url


@pytest.fixture(scope="session")
def mysql_url():
    with engines.mysql_server() as url:
        yield url


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    with engines.spark_session(tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture(scope="session")
def clickhouse(tmp_path_factory):
    with closing(engines.ClickHouse(tmp_path_factory.mktemp("clickhouse"))) as engine:
        yield engine


def url_of(name, request):
    if name == "spark":
        request.getfixturevalue("spark")
        return "spark://local"
    return f"{name}://" if name in ("sqlite", "duckdb") else request.getfixturevalue(f"{name}_url")


@pytest.fixture(
    params=on("sqlite", "duckdb", "postgres", "mariadb", "mysql", "clickhouse", "spark")
)
def engine(request):
    if request.param == "clickhouse":
        yield request.getfixturevalue("clickhouse")
    else:
        with connect(url_of(request.param, request)) as connected:
            yield connected


@pytest.fixture(params=on("sqlite", "duckdb", "postgres", "mariadb", "mysql", "spark"))
def database(request, tmp_path):
    """A database that `--db` can reach, in which a test may create the table `loans`."""
    name = request.param
    if name in ("sqlite", "duckdb"):
        path = tmp_path / f"risk.{name}"
        yield engines.Database(name, f"{name}:///{path}", path)
    else:
        yield (created := engines.Database(name, url_of(name, request)))
        created.execute(
            "DROP VIEW IF EXISTS loans" if name == "spark" else "DROP TABLE IF EXISTS loans"
        )
