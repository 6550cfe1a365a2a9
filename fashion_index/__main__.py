from fashion_index.cli import main

main()
