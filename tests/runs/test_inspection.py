from tests.support import flow, step


def test_a_clean_ups_arguments_show_the_partial_results_that_it_was_given(site):
    dividing = step(
        "each", "echo", {"value": "{{ 6 // item }}"}, forEach="{{ [2, 0] }}", concurrency=1
    )
    tidy = step("tidy", "echo", {"value": "{{ each }}"}, always=True)
    run = site.start(flow(dividing, tidy))
    assert run.wait(60).steps[1].output == [3, None]
    assert run.arguments("tidy") == {"value": [3, None]}
