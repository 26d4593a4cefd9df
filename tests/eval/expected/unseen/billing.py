"""What the unseen briefs should do. Model-labelled. Do not read this while tuning the compiler."""

from tests.eval.cases import Cases, given
from tests.eval.expected.common import THRESHOLD, grouped, number
from tests.eval.tools import billing

cases = Cases("unseen")


@cases(billing, *(given(claim_id=f"X-{n}") for n in (1, 2, 3)), shows="amounts grouping totals")
def billing_4(run, claim_id):
    lines = billing.get_expense_claim(claim_id)["lines"]
    for category, own in grouped(lines, lambda line: line["category"]).items():
        total = sum(number(line["amount"]) for line in own)
        billing.post_journal_entry(f"expenses-{category}", total)


@cases(
    billing,
    *(given(bank_account=account) for account in billing.BANK_LINES),
    given(bank_account="main", approve=False),
    shows="paging amounts totals approval-above boundary guard out-of-order",
)
def billing_5(run, bank_account):
    if loose := [line for line in billing.BANK_LINES[bank_account] if not line["invoice_id"]]:
        if (total := sum(number(line["amount"]) for line in loose)) >= 2000:
            run.ask()
        billing.post_journal_entry("suspense", total)


cases.lacking(billing, "billing-6", f"{THRESHOLD}, small, tiny, amount")
