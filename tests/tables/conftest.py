import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def column(write):
    """Write cells as the column `v` of a file, beside a column of row numbers."""

    def column(cells, delimiter=","):
        rows = (f'{row}{delimiter}"{cell}"\n' for row, cell in enumerate(cells))
        return write(f"n{delimiter}v\n" + "".join(rows))

    return column
