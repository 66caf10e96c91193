from sevir_tf.settings.archives import FetchSettings

Options = FetchSettings


def run(options: FetchSettings) -> None:
    from sevir_tf.workflows.fetch import plan_fetch

    plan = plan_fetch(options)
    print(plan, flush=True)
    plan.check_space()
    if not options.dry_run:
        fetched = plan.carry_out()
        print(fetched)
        fetched.require_complete()
