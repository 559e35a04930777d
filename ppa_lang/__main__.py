from ppa_lang.cli.main import main

main()
