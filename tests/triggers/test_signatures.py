"""The signature schemes, against examples that were made elsewhere."""

import pytest

from runner.common.errors import SignatureError
from runner.triggers.signatures import SCHEMES

EXAMPLES = {
    # The example of the Standard Webhooks project.
    "standard": (
        "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
        {
            "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
            "webhook-timestamp": "1614265330",
            "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
        },
        b'{"test": 2432232314}',
        1614265330,
    ),
    # The example in GitHub's "Validating webhook deliveries".
    "github": (
        "It's a Secret to Everybody",
        {
            "x-hub-signature-256": (
                "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
            )
        },
        b"Hello, World!",
        0,
    ),
    # Stripe's example header comes without its secret and body. Its Python library, 17.2.0, made
    # this signature.
    "stripe": (
        "whsec_test_secret",
        {
            "stripe-signature": (
                "t=1700000000,v1=fa1918c0a95f24719bd55d64c74a94a18c380ba1792cf872e895c9b921cf8cf1"
            )
        },
        '{"id": "evt_1", "object": "event", "type": "invoice.paid", "note": "café"}'.encode(),
        1700000000,
    ),
}
OTHER = "whsec_b3RoZXI="


@pytest.mark.parametrize(
    ("scheme", "id"),
    [
        ("standard", "msg_p5jXN8AQM9LWM0D4loKWxJek"),
        ("github", "dffd6021bb2bd5b0af676290809ec3a5"),
        ("stripe", "evt_1"),
    ],
)
def test_an_example_holds_with_its_secret_and_its_body_only(scheme, id):
    (secret, headers, body, now), verify = EXAMPLES[scheme], SCHEMES[scheme].verify
    assert verify([secret], headers, body, now) == verify([OTHER, secret], headers, body, now) == id
    for secrets, sent in (([OTHER], body), ([secret], body + b"\n")):
        with pytest.raises(SignatureError, match="does not fit"):
            verify(secrets, headers, sent, now)


@pytest.mark.parametrize("scheme", EXAMPLES)
def test_no_header_may_be_missing_or_changed(scheme):
    secret, headers, body, now = EXAMPLES[scheme]
    for name, value in headers.items():
        for changed in ("", value[:-1], value + "0", "é", "9" * 5000, ",=,", "t=1e9", "v1,"):
            with pytest.raises(SignatureError):
                SCHEMES[scheme].verify([secret], headers | {name: changed}, body, now)


@pytest.mark.parametrize("scheme", ["standard", "stripe"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_timestamp_may_be_five_minutes_off(scheme, sign):
    secret, headers, body, now = EXAMPLES[scheme]
    assert SCHEMES[scheme].verify([secret], headers, body, now + sign * 300)
    with pytest.raises(SignatureError, match="over 300 seconds"):
        SCHEMES[scheme].verify([secret], headers, body, now + sign * 301)


def test_one_signature_among_several_is_enough():
    secret, headers, body, now = EXAMPLES["standard"]
    several = headers | {"webhook-signature": f"v1,b2xk v1a,eA== {headers['webhook-signature']}"}
    assert SCHEMES["standard"].verify([secret], several, body, now)
    from_svix = {name.replace("webhook", "svix"): value for name, value in several.items()}
    assert SCHEMES["standard"].verify([secret], from_svix, body, now)

    secret, headers, body, now = EXAMPLES["stripe"]
    several = {"stripe-signature": headers["stripe-signature"].replace(",", ",v1=00,") + ",v0=11"}
    assert SCHEMES["stripe"].verify([secret], several, body, now)
    only_v0 = {"stripe-signature": headers["stripe-signature"].replace("v1", "v0")}
    with pytest.raises(SignatureError):
        SCHEMES["stripe"].verify([secret], only_v0, body, now)
