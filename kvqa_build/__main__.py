from kvqa_build.cli.main import main

main(prog_name="kvqa-build")
