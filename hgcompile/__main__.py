from hgcompile.cli import main

main()
