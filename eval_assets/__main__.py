from eval_assets.cli import main

main()
