"""What each tuning brief with the billing tools should do. Model-labelled."""

from tests.eval.cases import Cases, Holding, given
from tests.eval.expected.common import days_from, grouped, number
from tests.eval.tools import billing

cases = Cases("tuning")


@cases(
    billing,
    *(given(claim_id=f"X-{n}") for n in (1, 2, 3)),
    given(claim_id="X-2", approve=False),
    shows="amounts totals approval-above boundary message",
)
def expense_claim(run, claim_id):
    claim = billing.get_expense_claim(claim_id)
    if (total := sum(number(line["amount"]) for line in claim["lines"])) > 1500:
        run.ask()
    reference = billing.reimburse_claim(claim_id, total)
    billing.send_email(claim["employee_email"], "Expenses paid", Holding(total, reference))


@cases(
    billing,
    *(given(bank_account=account) for account in billing.BANK_LINES),
    shows="paging amounts each-if totals guard message",
)
def match_payments(run, bank_account):
    lines = grouped(billing.BANK_LINES[bank_account], lambda line: bool(line["invoice_id"]))
    for line in lines[True]:
        billing.record_payment(line["invoice_id"], number(line["amount"]))
    if loose := lines[False]:
        body = Holding(
            *(line["reference"] for line in loose),
            sum(number(line["amount"]) for line in loose),
            without=[line["reference"] for line in lines[True]],
        )
        billing.send_email("receivables@example.com", "Unmatched payments", body)


@cases(
    billing,
    given(customer_id="C-7", leaves_on="2029-03-01"),
    given(customer_id="C-12", leaves_on="2029-03-03"),
    given(customer_id="C-12", leaves_on="2029-03-04"),
    shows="days boundary otherwise",
    language="es",
)
def baja_anticipada(run, customer_id, leaves_on):
    contract, body = billing.get_contract(customer_id), "No queda saldo a su favor."
    if (days := days_from(leaves_on, contract["paid_until"])) >= 7:
        body = Holding(billing.issue_credit_note(customer_id, days * contract["daily_rate"]))
    billing.send_email(billing.get_customer(customer_id)["email"], "Baja confirmada", body)


@cases(
    billing,
    given(customer_id="C-7"),
    given(customer_id="C-12"),
    given(customer_id="C-12", approve=False),
    shows="numbering approval out-of-order",
)
def instalment_invoices(run, customer_id):
    run.ask()
    amounts = billing.get_contract(customer_id)["instalments"]
    for n, amount in enumerate(amounts, 1):
        invoice = billing.create_invoice(customer_id, amount, f"Instalment {n} of {len(amounts)}")
        billing.send_invoice(invoice["id"], billing.get_customer(customer_id)["email"])


@cases(
    billing,
    given(),
    shows="flattening each-if boundary limit",
    schedule=("0 6 1 * *", "America/New_York"),
)
def month_start_arrears(run):
    invoices = billing.list_overdue_invoices("europe") + billing.list_overdue_invoices("pacific")
    for invoice in invoices:
        if invoice["days_overdue"] >= 20:
            billing.send_reminder(invoice["id"])
    ids = [invoice["id"] for invoice in sorted(invoices, key=lambda one: -one["amount"])]
    billing.send_email("cfo@example.com", "Arrears", Holding(*ids[:2], without=ids[2:]))


cases.lacking(
    billing,
    "mahngebuehr",
    "pauschale, betrag, hoch, höhe, wie viel, amount, fee, how much",
    language="de",
)
