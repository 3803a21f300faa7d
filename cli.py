from kvqa_build.cli.main import main

main()
