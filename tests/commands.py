"""Running the command line inside the test process."""

from typer.testing import CliRunner

from rulebook.cli.main import build_app


def run(*arguments, input=None):
    """The result has `exit_code`, `stdout` and `stderr`. A traceback fails the test."""
    words = [str(argument) for argument in arguments]
    return CliRunner().invoke(build_app(words), words, input=input, catch_exceptions=False)
