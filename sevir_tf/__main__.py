from sevir_tf.cli import main

raise SystemExit(main())
