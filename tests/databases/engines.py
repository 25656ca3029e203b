"""Throw-away database servers on unix sockets, and ClickHouse in this process."""

import importlib.util
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pytest

from rulebook.databases.engines.connect import connect
from rulebook.databases.engines.engine import SCRATCH, Engine
from rulebook.databases.records import arrow_records, arrow_table
from rulebook.exporters.sql.dialects import CLICKHOUSE
from rulebook.exporters.sql.names import with_line_breaks

IS_ROOT = os.name == "posix" and os.geteuid() == 0


def on(*names):
    """Parameters for these engines. One test process serves all tests of a slow starter."""
    slow = ("postgres", "mariadb", "mysql", "spark", "clickhouse")
    return [pytest.param(n, marks=[pytest.mark.xdist_group(n)] * (n in slow)) for n in names]


def need(found, what):
    """Skips on a machine that lacks an engine, but never in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")
    return found


def need_module(name):
    need(importlib.util.find_spec(name), name)


def program(name, *folders):
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)])
    return need(shutil.which(name, path=search), name)


@contextmanager
def home_for(account):
    """A folder with a path short enough for a socket. Neither server runs as root."""
    with tempfile.TemporaryDirectory(prefix="rb") as folder:
        user = account if IS_ROOT else None
        if user:
            shutil.chown(folder, user)
        yield Path(folder), {"user": user, "cwd": folder}


@contextmanager
def serving(command, is_ready, **how):
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **how)
    try:
        deadline = time.monotonic() + 120
        while subprocess.run(is_ready, capture_output=True).returncode:
            assert server.poll() is None and time.monotonic() < deadline, f"{command[0]} failed"
            time.sleep(0.05)
        yield
    finally:
        server.terminate()
        server.wait()


@contextmanager
def postgres_server():
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb, postgres, ready = (program(n, *folders) for n in ("initdb", "postgres", "pg_isready"))
    with home_for("postgres") as (home, how):
        settings = ["-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, "-D", "data", *settings], check=True, capture_output=True, **how)
        command = [postgres, "-D", "data", "-k", home, "-c", "listen_addresses=", "-c", "fsync=off"]
        with serving(command, [ready, "-h", home, "-U", "postgres"], **how):
            yield f"postgresql://postgres@/postgres?host={home}"


@contextmanager
def mariadb_server():
    install, mariadbd, client = map(program, ("mariadb-install-db", "mariadbd", "mariadb"))
    with home_for("mysql") as (home, how):
        data, private = ["--no-defaults", f"--datadir={home}/data"], f"--socket={home}/socket"
        setup = [install, *data, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(setup, check=True, capture_output=True, **how)
        command = [mariadbd, *data, private, "--skip-networking", "--character-set-server=utf8mb4"]
        create = [client, "--no-defaults", private, "-u", "root", "-e", "CREATE DATABASE risk"]
        with serving(command, create, **how):
            yield f"mysql://root@localhost/risk?unix_socket={home}/socket"


@contextmanager
def mysql_server():
    mysqld = need(os.environ.get("RULEBOOK_TEST_MYSQLD"), "MySQL, named by RULEBOOK_TEST_MYSQLD,")
    with tempfile.TemporaryDirectory(prefix="rb") as home:
        data = [mysqld, "--no-defaults", f"--datadir={home}/data", *["--user=root"] * IS_ROOT]
        subprocess.run([*data, "--initialize-insecure"], check=True, capture_output=True)
        Path(home, "start.sql").write_text("CREATE DATABASE risk;\n")
        private = [f"--socket={home}/socket", "--skip-networking", "--mysqlx=OFF"]
        small = ["--skip-log-bin", "--performance-schema=OFF", f"--init-file={home}/start.sql"]
        connecting = (
            "import pymysql; pymysql.connect(user='root', database='risk', "
            f"unix_socket='{home}/socket')"
        )
        with serving([*data, *private, *small], [sys.executable, "-c", connecting]):
            yield f"mysql://root@localhost/risk?unix_socket={home}/socket"


@contextmanager
def spark_connect_server(folder):
    need_module("grpc")
    need_module("pyspark")
    program("java")
    port = _free_port()
    settings = _spark_settings(folder) | {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
    }
    home = Path(importlib.util.find_spec("pyspark").origin).parent
    command = [
        home / "bin" / "spark-submit",
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
        *(f"--conf={name}={value}" for name, value in settings.items()),
        "spark-internal",
    ]
    variables = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1"}
    with serving(command, _answers_on(port), cwd=folder, env=os.environ | variables):
        yield f"sc://127.0.0.1:{port}"


@contextmanager
def spark_cluster(folder):
    """A standalone master with two workers, on loopback."""
    need_module("pyspark")
    program("java")
    home = Path(importlib.util.find_spec("pyspark").origin).parent
    variables = {
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_MEMORY": "512m",
        "SPARK_SCALA_VERSION": "2.13",
    }
    with ExitStack() as running:

        def start(role, *arguments):
            port = _free_port()
            command = [
                home / "bin" / "spark-class",
                f"org.apache.spark.deploy.{role}",
                "--host",
                "127.0.0.1",
            ]
            command += ["--port", str(port), "--webui-port", "0", *arguments]
            running.enter_context(
                serving(command, _answers_on(port), cwd=folder, env=os.environ | variables)
            )
            return port

        url = f"spark://127.0.0.1:{start('master.Master')}"
        for name in ("first", "second"):
            start(
                "worker.Worker",
                "--cores",
                "1",
                "--memory",
                "1g",
                "--work-dir",
                str(folder / name),
                url,
            )
        yield url


@contextmanager
def trino_server(folder):
    """Gives a function that runs a query. The server has no catalog, so no tables."""
    prefix = Path(
        need(os.environ.get("RULEBOOK_TEST_TRINO"), "Trino, named by RULEBOOK_TEST_TRINO,")
    )
    need_module("trino")
    import trino

    port = _free_port()
    settings = {
        "node.environment": "test",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://127.0.0.1:{port}",
    }
    (folder / "plugin").mkdir()
    (folder / "settings").write_text(
        "".join(f"{name}={value}\n" for name, value in settings.items())
    )
    command = [
        prefix / "bin" / "java",
        "-Xmx2g",
        "-XX:TieredStopAtLevel=1",
        "-Djdk.attach.allowAttachSelf=true",
        "-cp",
        prefix / "opt" / "trino-server" / "lib" / "*",
        f"-Dconfig={folder / 'settings'}",
        "io.trino.server.TrinoServer",
    ]
    asking = (
        f"import trino; trino.dbapi.connect('127.0.0.1', {port}, 'test').cursor().execute('SELECT "
        "count(*) FROM (VALUES 1, 2)').fetchall()"
    )
    with (
        serving(command, [sys.executable, "-c", asking], cwd=folder),
        closing(trino.dbapi.connect("127.0.0.1", port, "test")) as connection,
    ):
        yield lambda query: connection.cursor().execute(query).fetchall()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def _answers_on(port):
    return [sys.executable, "-c", f"import socket; socket.create_connection(('127.0.0.1', {port}))"]


def _spark_settings(folder):
    return {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": str(folder),
    }


@contextmanager
def spark_session(folder):
    need_module("pyspark")
    program("java")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.sql import SparkSession

    session = SparkSession.builder.config(map=_spark_settings(folder)).getOrCreate()
    try:
        yield session
    finally:
        session.stop()


class ClickHouse(Engine):
    """Enough of an engine to run exports; the product itself does not connect to ClickHouse."""

    dialect = CLICKHOUSE
    title = "ClickHouse"
    column_types = _random_number = None

    def __init__(self, folder):
        need_module("chdb")
        from chdb.session import Session

        super().__init__(Session(str(folder)))
        self._folder = folder

    def fetch(self, query):
        result = self.connection.query(with_line_breaks(query), "ArrowStream").bytes()
        return arrow_records(pa.ipc.open_stream(result).read_all()) if result else []

    def _insert(self, schema, records):
        table = arrow_table(schema, records)
        with pa.ipc.new_file(path := self._folder / "rows.arrow", table.schema) as file:
            file.write_table(table)
        self.fetch(f"INSERT INTO {SCRATCH} SELECT * FROM file('{path}', 'Arrow')")


class Database(NamedTuple):
    name: str
    url: str
    file: Path | None = None

    def execute(self, *statements):
        if self.file:
            with closing({"sqlite": sqlite3, "duckdb": duckdb}[self.name].connect(self.file)) as db:
                for statement in statements:
                    db.execute(statement)
                db.commit()
            return
        with connect(self.url) as engine:
            for statement in statements if self.name == "spark" else (*statements, "COMMIT"):
                engine.fetch(statement)

    def create_loans(self, columns, rows):
        """`columns` maps names to types, and each row is the SQL of its values."""
        mark = "`" if self.name in ("mariadb", "mysql", "spark") else '"'
        names = [f"{mark}{name}{mark}" for name in columns]
        values = ", ".join(f"({row})" for row in rows)
        if self.name == "spark":
            casts = ", ".join(
                f"CAST(col{i} AS {kind.replace('TEXT', 'STRING')}) AS {name}"
                for i, (name, kind) in enumerate(zip(names, columns.values(), strict=True), 1)
            )
            return self.execute(
                f"CREATE TEMPORARY VIEW loans AS SELECT {casts} FROM VALUES {values}"
            )
        declared = ", ".join(map("{} {}".format, names, columns.values()))
        return self.execute(
            f"CREATE TABLE loans ({declared})", f"INSERT INTO loans VALUES {values}"
        )
