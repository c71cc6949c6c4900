from groupinfo.cli import main

main()
