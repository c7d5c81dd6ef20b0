from jaxvlmc.cli import main

main()
