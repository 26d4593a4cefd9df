from workers.heartbeat import Contact


def first_judgement(contact, start):
    """Seconds of steady beats from `start` until the others may be judged."""
    return next(n / 2 for n in range(100) if contact.may_rescue(start + n / 2))


def test_a_new_worker_watches_the_silence_itself_before_it_judges():
    assert first_judgement(Contact(), 1000) == 2


def test_after_a_gap_or_a_broken_connection_the_others_get_time_to_come_back():
    contact = Contact()
    first_judgement(contact, 1000)
    assert first_judgement(contact, 2000) == 5
    contact.broke()
    assert first_judgement(contact, 2005.5) == 5
    assert first_judgement(contact, 500) == 5, "a clock that was set back is a gap too"
