"""The SQL dialects as data: what each engine does differently from the base."""

from __future__ import annotations

import string

from rulebook.display import suggestion
from rulebook.errors import RulebookError
from rulebook.exporters.sql.dialect import TYPES, Dialect
from rulebook.exporters.storage import Storage

NUMBER, WHOLE, TEXT, BOOLEAN, DATE, TIMESTAMP = Storage
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

# SQLite reads an offset only as +01:00, not as +0100 or +01.
_WITH_ZONE = (
    "CASE WHEN {0} GLOB '*:*[-+][0-9][0-9]' THEN {0} || ':00' WHEN {0} GLOB "
    "'*:*[-+][0-9][0-9][0-9][0-9]' THEN substr({0}, 1, length({0}) - 2) || ':' || "
    "substr({0}, -2) ELSE {0} END"
)


def _moments(timestamp: str) -> dict[Storage, str]:
    return {TIMESTAMP: timestamp, DATE: f"CAST({timestamp} AS DATE)"}


def _flag(text: str, otherwise: str) -> str:
    return f"CASE LOWER({text}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {otherwise} END"


def _ascii_lower(name: str) -> str:
    return name.translate(_ASCII_LOWER)


DUCKDB = Dialect(
    "duckdb",
    "DuckDB",
    short_layout="struct",
    readers={
        # Version 1 rounds a wide DECIMAL wrongly unless it goes through text. `isnan` is answered
        # from a Parquet file's statistics, which leave NaN out.
        NUMBER: "CASE\n"
        "  WHEN starts_with(typeof({0}), 'DECIMAL') THEN {0}::VARCHAR::DOUBLE\n"
        "  WHEN isfinite({0}::DOUBLE) OR isinf({0}::DOUBLE) THEN {0}::DOUBLE\n"
        "END",
        TEXT: "CAST({0} AS VARCHAR) COLLATE C",
    }
    | _moments(
        "CASE\n"
        "  WHEN typeof({0}) = 'TIMESTAMP WITH TIME ZONE'\n"
        "  OR (typeof({0}) = 'VARCHAR' AND regexp_matches({0}::VARCHAR, ':[0-9.]+ ?[-+][0-9]'))\n"
        "  THEN make_timestamp(epoch_us({0}::TIMESTAMPTZ))\n"
        "  ELSE {0}::TIMESTAMP\n"
        "END"
    ),
    unless_boolean="CASE WHEN typeof({0}) = 'BOOLEAN' THEN error({1}) ELSE {0} END",
    fold=_ascii_lower,
    unsafe="",
    element="[{0}][{1}]",
    functions={"microseconds": "epoch_us(CAST({0} AS TIMESTAMP))"},
    exclude="EXCLUDE",
    most_terms=40,
)

SQLITE = Dialect(
    "sqlite",
    "SQLite",
    layout="correlated",
    short_layout="scalar",
    like="{0} GLOB {1}",  # LIKE ignores case
    wildcards="*?[",
    like_escape="brackets",
    types=TYPES | {NUMBER: "REAL", TEXT: "TEXT"},
    readers={
        # Any column may hold text, such as the blanks of an imported CSV file. Beside a REAL, text
        # is read as a number if it is one, and otherwise sorts above infinity.
        NUMBER: "CASE WHEN {0} <= CAST(9e999 AS REAL) THEN CAST({0} AS REAL) END",
        WHOLE: "CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS NUMERIC) END",
        TEXT: "CAST({0} AS TEXT) COLLATE BINARY",
        BOOLEAN: "CASE\n"
        "  WHEN lower({0}) IN ('1', '1.0', 'true') THEN 1\n"
        "  WHEN lower({0}) IN ('0', '0.0', 'false') THEN 0\n"
        "END",
        DATE: f"date({_WITH_ZONE})",
        # The date functions stop at milliseconds, so the fraction goes around them.
        TIMESTAMP: "CASE\n"
        "  WHEN substr({0}, 20, 1) = '.'\n"
        f"  THEN datetime(substr({{0}}, 1, 19) || ltrim(substr({_WITH_ZONE}, 21), '0123456789'))\n"
        "    || printf('.%06d', round(CAST(substr({0}, 20, 7) AS REAL) * 1000000))\n"
        f"  ELSE datetime({_WITH_ZONE}) || '.000000'\n"
        "END",
    },
    flag=_flag("{0}", "{1}"),
    lone_quotes="``",  # an unknown name in double quotes would be read as text
    fold=_ascii_lower,
    unsafe="",
    null_text="NULL",
    character="char({code})",
    rounds_twice=True,
    times_are_text=True,
    booleans=("0", "1"),
    date="'{0}'",
    timestamp="'{0}'",
    non_finite="CASE '{0}' WHEN 'Infinity' THEN 9e999 WHEN '-Infinity' THEN -9e999 END",
    without_nan="{0}",
    greatest="max({0})",
    least="min({0})",
    functions={
        "trunc": "CASE WHEN abs({0}) < 1e18 THEN CAST(CAST({0} AS INTEGER) AS REAL) ELSE {0} END",
        "year": "substr({0}, 1, 4)",
        "month": "substr({0}, 6, 2)",
        "day": "substr({0}, 9, 2)",
        "hour": "substr({0}, 12, 2)",
        "weekday": "(strftime('%w', substr({0}, 1, 10)) + 6) % 7 + 1",
        "microseconds": "strftime('%s', substr({0}, 1, 19)) * 1000000 + substr({0}, 21)",
        "starts with": "instr({0}, {1}) = 1",
        "ends with": "substr(CAST({0} AS BLOB), -length(CAST({1} AS BLOB))) = CAST({1} AS BLOB)",
        "contains": "instr({0}, {1}) > 0",
    },
    rows="bare",
    most_values=2000,
    most_depth=9,  # the parser's stack holds 18 levels, and the user's own query needs some
)

POSTGRES = Dialect(
    "postgres",
    "PostgreSQL",
    layout="grouped",
    short_layout="values",
    types=TYPES | {NUMBER: "DOUBLE PRECISION", TEXT: "TEXT"},
    readers={
        NUMBER: "NULLIF({0}::float8, 'NaN')",
        TEXT: '{0}::text COLLATE "C"',
        BOOLEAN: "{0}::text::boolean",
    }
    | _moments(
        "CASE\n"
        "  WHEN pg_typeof({0}) = 'timestamptz'::regtype THEN {0}::timestamptz AT TIME ZONE 'UTC'\n"
        "  ELSE {0}::timestamp\n"
        "END"
    ),
    flag=_flag("{0}::text", "NULLIF({0}::text::float8, 'NaN')"),
    fold=lambda name: name.encode()[:63].decode(errors="ignore"),
    null_text="CAST(NULL AS TEXT)",
    holds_nul=False,
    double="{plain}::float8",
    plain_thresholds=True,
    non_finite="'{0}'::float8",
    without_nan="NULLIF({0}, 'NaN')",
    overflow_fails=True,
    element="(ARRAY[{0}])[{1}]",
    functions={"microseconds": "EXTRACT(EPOCH FROM {0}::timestamp) * 1000000"},
    most_terms=500,
    most_values=1660,
    advice="Large rule sets run much faster after SET jit = off.",
)

MYSQL = Dialect(
    "mysql",
    "MySQL",
    layout="json_table",
    whole="SIGNED",
    types=TYPES | {TEXT: "LONGTEXT CHARACTER SET utf8mb4", TIMESTAMP: "DATETIME(6)"},
    readers={
        TEXT: "CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
        BOOLEAN: "CASE\n"
        "  WHEN CAST(LOWER({0}) AS BINARY) IN ('true', 'false')\n"
        "  THEN IF(CAST(LOWER({0}) AS BINARY) = 'true', 1, 0)\n"
        "  WHEN {0} IS NOT NULL THEN IF({0} <> 0, 1, 0)\n"
        "END",
    },
    quotes="``",
    impossible_name="[\0\U00010000-\U0010ffff]",
    fold=lambda name: name.lower().lstrip(),
    ascii_only=True,
    empty_text="CONVERT(X'' USING utf8mb4)",  # the mode EMPTY_STRING_IS_NULL spares this form
    character="CONVERT(X'{utf8}' USING utf8mb4)",
    null_text="CAST(NULL AS CHAR)",
    concatenation=("CONCAT({0})", ", "),
    booleans=("0", "1"),
    non_finite=None,
    without_nan="{0}",
    overflow_fails=True,
    functions={
        "trunc": "TRUNCATE({0}, 0)",
        "weekday": "WEEKDAY({0}) + 1",
        "microseconds": "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0})",
        "starts with": "LOCATE(CAST({1} AS BINARY), CAST({0} AS BINARY)) = 1",
        "ends with": "RIGHT(CAST({0} AS BINARY), LENGTH({1})) = CAST({1} AS BINARY)",
        "contains": "LOCATE(CAST({1} AS BINARY), CAST({0} AS BINARY)) > 0",
    },
    rows="union",
    most_terms=300,
    most_stages=59,  # a query joins 61 tables at most
    advice="TIMESTAMP columns are read in the time zone of the session, which should be UTC.",
)

SPARK = Dialect(
    "spark",
    "Spark SQL",
    layout="lateral",
    types=TYPES | {TEXT: "STRING", TIMESTAMP: "TIMESTAMP_NTZ"},
    readers={
        NUMBER: "nanvl(CAST({0} AS DOUBLE), NULL)",
        TEXT: "CAST(CAST(CAST({0} AS STRING) AS BINARY) AS STRING)",  # sheds any collation
    }
    | _moments(
        "CASE\n"
        "  WHEN typeof({0}) = 'timestamp'\n"
        "  THEN TIMESTAMP_NTZ '1970-01-01'\n"
        "    + INTERVAL '0.000001' SECOND * unix_micros(CAST({0} AS TIMESTAMP))\n"
        "  ELSE CAST({0} AS TIMESTAMP_NTZ)\n"
        "END"
    ),
    quotes="``",
    impossible_name=r"\x00|\$\{",  # Spark substitutes variables before it parses
    fold=str.lower,
    unsafe="\\'",
    null_text="CAST(NULL AS STRING)",
    character="CAST(X'{utf8}' AS STRING)",
    timestamp="TIMESTAMP_NTZ '{0}'",
    without_nan="nanvl({0}, NULL)",
    element="element_at(array({0}), {1})",
    functions={
        "trunc": "CASE WHEN abs({0}) < 1e18 THEN CAST(CAST({0} AS BIGINT) AS DOUBLE) ELSE {0} END",
        "weekday": "weekday({0}) + 1",
        "microseconds": "timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01',"
        " CAST({0} AS TIMESTAMP_NTZ))",
    },
    most_terms=40,
)

CLICKHOUSE = Dialect(
    "clickhouse",
    "ClickHouse",
    types={
        NUMBER: "Nullable(Float64)", WHOLE: "Nullable(Int64)", TEXT: "Nullable(String)",
        BOOLEAN: "Nullable(Bool)", DATE: "Nullable(Date32)",
        TIMESTAMP: "Nullable(DateTime64(6, 'UTC'))",
    },
    readers={
        # A Decimal becomes the nearest double only by way of text.
        NUMBER: "CASE\n"
        "  WHEN position(toTypeName({0}), 'Decimal') > 0 THEN toFloat64OrNull(toString({0}))\n"
        "  WHEN NOT isNaN(toFloat64({0})) THEN toFloat64({0})\n"
        "END",
        TEXT: "toString({0})",
        DATE: "toDate32({0}, 'UTC')",
        TIMESTAMP: "toDateTime64({0}, 6, 'UTC')",
    },
    quotes="``",
    name_escapes={"\\": "\\\\", "`": "\\`"},
    null_text="CAST(NULL AS Nullable(String))",
    character="unhex('{utf8}')",
    date="toDate32('{0}')",
    timestamp="toDateTime64('{0}', 6, 'UTC')",
    years=(1900, 2299),
    without_nan="if(isNaN({0}), NULL, {0})",
    element="[{0}][{1}]",
    functions={
        "weekday": "toDayOfWeek({0})",
        "microseconds": "toUnixTimestamp64Micro(toDateTime64({0}, 6, 'UTC'))",
        "starts with": "startsWith({0}, {1})",
        "ends with": "endsWith({0}, {1})",
        "contains": "position({0}, {1}) > 0",
    },
    rows="function",
    script_bytes=250_000,
    advice="Past 256 KiB, raise max_query_size, max_ast_elements and max_expanded_ast_elements.",
    like_escape="backslash",
)  # fmt: skip

BIGQUERY = Dialect(
    "bigquery",
    "BigQuery",
    types=TYPES
    | {NUMBER: "FLOAT64", WHOLE: "INT64", TEXT: "STRING", BOOLEAN: "BOOL", TIMESTAMP: "DATETIME"},
    readers={
        NUMBER: "IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
        TEXT: "COLLATE(CAST({0} AS STRING), '')",
    },
    quotes="``",
    flag=_flag("CAST({0} AS STRING)", "CAST(NULLIF(CAST({0} AS STRING), 'nan') AS FLOAT64)"),
    impossible_name=r'[\x00-\x1f!"$()*,./;?@\[\\\]^`{}~]',
    fold=str.lower,
    unsafe="\\'",
    null_text="CAST(NULL AS STRING)",
    timestamp="DATETIME '{0}'",
    non_finite="CAST('{0}' AS FLOAT64)",
    without_nan="IF(IS_NAN({0}), NULL, {0})",
    overflow_fails=True,
    functions={
        "weekday": "MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1",
        "microseconds": "DATETIME_DIFF(CAST({0} AS DATETIME), DATETIME '1970-01-01', MICROSECOND)",
        "contains": "STRPOS({0}, {1}) > 0",
    },
    rows="array",
    element="[{0}][ORDINAL({1})]",
    dots_in_quotes=True,
    most_bytes=1_024_000,
    most_view_bytes=256_000,
    like_escape="backslash",
)

SNOWFLAKE = Dialect(
    "snowflake",
    "Snowflake",
    types=TYPES | {TIMESTAMP: "TIMESTAMP_NTZ"},
    readers={
        NUMBER: "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))",
        TEXT: "COLLATE(CAST({0} AS VARCHAR), '')",
    }
    | _moments(
        "CASE\n"
        "  WHEN TYPEOF(TO_VARIANT({0})) IN ('TIMESTAMP_TZ', 'TIMESTAMP_LTZ')\n"
        "  THEN CONVERT_TIMEZONE('UTC', {0}::TIMESTAMP_TZ)::TIMESTAMP_NTZ\n"
        "  ELSE {0}::TIMESTAMP_NTZ\n"
        "END"
    ),
    flag=_flag("CAST({0} AS VARCHAR)", "CAST(NULLIF(CAST({0} AS VARCHAR), 'NaN') AS DOUBLE)"),
    upper_names=True,
    double="'{plain}'::DOUBLE",
    timestamp="'{0}'::TIMESTAMP_NTZ",
    functions={
        "weekday": "DAYOFWEEKISO({0})",
        "microseconds": "DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_NTZ))",
    },
    exclude="EXCLUDE",
)

TSQL = Dialect(
    "tsql",
    "SQL Server",
    layout="lateral",
    short_layout="values",
    longest_name=128,
    ascii_only=True,
    element="CHOOSE({1}, {0})",
    types=TYPES
    | {NUMBER: "FLOAT", TEXT: "NVARCHAR(MAX)", BOOLEAN: "BIT", TIMESTAMP: "DATETIME2(6)"},
    # Every collation ignores trailing spaces, so labels are compared as bytes.
    readers={TEXT: "CAST(CAST({0} AS NVARCHAR(MAX)) AS VARBINARY(MAX))"}
    | _moments("CAST(SWITCHOFFSET(CAST({0} AS DATETIMEOFFSET(6)), '+00:00') AS DATETIME2(6))"),
    quotes="[]",
    fold=lambda name: name.lower().rstrip(" "),
    text="N'{0}'",
    empty_text="N''",
    character="CAST(0x{utf16} AS NVARCHAR(2))",
    concatenation=("({0})", " + "),
    label="CAST({0} AS VARBINARY(MAX))",
    holds_nul=False,
    least_double=2.2250738585072014e-308,
    booleans=("CAST(0 AS BIT)", "CAST(1 AS BIT)"),
    date="CAST('{0}' AS DATE)",
    timestamp="CAST('{0}' AS DATETIME2(6))",
    non_finite=None,
    without_nan="{0}",
    overflow_fails=True,
    functions={
        **{part: f"DATEPART({part.upper()}, {{0}})" for part in ("year", "month", "day", "hour")},
        "trunc": "ROUND({0}, 0, 1)",
        # 1 January of the year 1 was a Monday. DATEPART's own weekday depends on the session.
        "weekday": "DATEDIFF(DAY, CAST('0001-01-01' AS DATE), {0}) % 7 + 1",
        "microseconds": "DATEDIFF_BIG(MICROSECOND, '1970-01-01', CAST({0} AS DATETIME2(6)))",
        "starts with": "SUBSTRING({0}, 1, DATALENGTH({1})) = {1}",
        "ends with": "SUBSTRING({0}, DATALENGTH({0}) - DATALENGTH({1}) + 1, DATALENGTH({1})) = {1}",
        "contains": "CHARINDEX(CAST({1} AS NVARCHAR(4000)),"
        " CAST({0} AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2) > 0",
    },
    lateral="CROSS APPLY",
    most_depth=7,  # CASE nests 10 deep, those inside a condition included
    wildcards="%_[",
)

ANSI = Dialect(
    "ansi",
    "standard SQL",
    is_plain_only=True,
    types=TYPES | {NUMBER: "DOUBLE PRECISION"},
    unsafe="",
    character="U&'\\+{code:06X}'",
    null_text="CAST(NULL AS VARCHAR(1))",
    non_finite=None,
    functions={
        "trunc": "CASE WHEN {0} < 0 THEN CEILING({0}) ELSE FLOOR({0}) END",
        **dict.fromkeys(("weekday", "microseconds"), ""),  # the standard has neither
    },
)

TRINO = Dialect(
    "trino",
    "Trino",
    is_plain_only=True,
    fold=str.lower,
    unsafe="",
    functions={
        "trunc": "TRUNCATE({0})",
        "weekday": "day_of_week({0})",
        "microseconds": "date_diff('millisecond', TIMESTAMP '1970-01-01 00:00:00', "
        "CAST({0} AS TIMESTAMP)) * 1000",
    },
)

REDSHIFT = Dialect(
    "redshift",
    "Redshift",
    is_plain_only=True,
    types=TYPES | {NUMBER: "DOUBLE PRECISION"},
    fold=_ascii_lower,
    longest_name=127,
    holds_nul=False,
    functions={
        "weekday": "(EXTRACT(DOW FROM {0}) + 6) % 7 + 1",
        "microseconds": "DATEDIFF(microsecond, TIMESTAMP '1970-01-01', CAST({0} AS TIMESTAMP))",
    },
)

ORACLE = Dialect(
    "oracle",
    "Oracle",
    is_plain_only=True,
    types=TYPES | {NUMBER: "BINARY_DOUBLE", WHOLE: "NUMBER(19)", TEXT: "VARCHAR2(4000)"},
    upper_names=True,
    longest_name=128,
    impossible_name='[\\x00"]',
    unsafe="&",  # SQL*Plus would ask for a value
    character="UNISTR('{escaped}')",
    null_text="CAST(NULL AS VARCHAR2(1))",
    booleans=("0", "1"),
    non_finite=None,
    functions={
        "hour": "EXTRACT(HOUR FROM CAST({0} AS TIMESTAMP))",
        "weekday": "TRUNC({0}) - TRUNC({0}, 'IW') + 1",
        "microseconds": "(CAST({0} AS DATE) - DATE '1970-01-01') * 86400000000",
    },
    advice="Oracle holds no empty text, and days are counted to the second.",
)

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        DUCKDB,
        SQLITE,
        POSTGRES,
        MYSQL,
        SPARK,
        CLICKHOUSE,
        BIGQUERY,
        SNOWFLAKE,
        TSQL,
        ANSI,
        TRINO,
        REDSHIFT,
        ORACLE,
    )
}
OTHER_NAMES = {
    "postgresql": POSTGRES, "mariadb": MYSQL, "databricks": SPARK, "mssql": TSQL, "sqlserver": TSQL,
    "athena": TRINO, "presto": TRINO,
}  # fmt: skip


def dialect_named(name: str) -> Dialect:
    if found := (DIALECTS | OTHER_NAMES).get(str(name).lower()):
        return found
    advice = suggestion(str(name), DIALECTS, f"Choose one of {', '.join(DIALECTS)}.")
    raise RulebookError(f"There is no SQL dialect `{name}`. {advice}")
