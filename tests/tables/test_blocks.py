import pytest

from service.tables.formats.blocks import text_blocks


@pytest.mark.parametrize("odd", ['5" pipe', ' "a, b"', "a\rb", '"a ""b"", c"'])
def test_a_stray_mark_leaves_every_column_the_same_rows(odd):
    text = "".join(f"{row},{odd if row == 900 else 'x'},{row}.5\r\n" for row in range(3000)).encode()
    (block,) = text_blocks(text, 0, ",", 3)
    assert {len(block.read([index])[0]) for index in range(3)} == {3000 + ("\r" in odd)}
