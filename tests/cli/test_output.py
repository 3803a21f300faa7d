from kvqa_build.cli.output import print_table


def test_table_prints_user_text_literally_and_aligned(capsys):
    print_table([("[bold]x[/bold] :smile:", "1"), ("a\x1b[2J", "100")], ("Name", "Count"), align_right=True)
    assert capsys.readouterr().err.splitlines() == [
        "Name                    Count",
        "[bold]x[/bold] :smile:      1",
        "a\\x1b[2J                  100",
    ]
