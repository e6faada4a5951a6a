from nirdp.cli.main import main

main()
