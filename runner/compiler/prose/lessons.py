"""What the model is told about each kind of question, with worked examples."""

from runner.compiler.asking import Lesson

INPUTS = Lesson(
    "List the inputs of a job: the values that a person gives when starting it.",
    [
        (
            "Whoever starts this supplies a card number and a branch.",
            {"inputs": ["card_number", "branch"]},
        ),
        (
            "Water a flower bed, which needs the right hose. The bed is passed in.",
            {"inputs": ["bed"]},
        ),
        ("The hedge needs a trim every spring.", {"inputs": []}),
        (
            "Given a book isbn, author and year, print its card.",
            {"inputs": ["isbn", "author", "year"]},
        ),
    ],
)

PARTS = Lesson(
    "Cut the text into its actions, in its own words and language. Put the condition of an "
    'action, if it has one, under "if". Leave out what asks for no action.',
    [
        (
            "Das läuft abends. Suche das Buch und verlängere es, falls es fällig ist.",
            {
                "actions": [
                    {"if": None, "do": "Suche das Buch"},
                    {"if": "es fällig ist", "do": "verlängere es"},
                ]
            },
        ),
        ("Riega el jardín.", {"actions": [{"if": None, "do": "Riega el jardín"}]}),
    ],
)

TOOL = Lesson(
    "Choose the tool that does the step, and name its result with a noun.",
    [
        (
            "Tools:\n"
            "find_member(card): Look up a library member.\n"
            "list_loans(member_id): List the books that a member has out.\n"
            "renew_loan(loan_id, weeks): Extend a loan.\n"
            "send_text(phone, text): Send an SMS.\n"
            "agent(): Write, summarise, decide or judge something.\n\n"
            "Step: Bring up the member's record.\nClosest in wording: find_member",
            {"tool": "find_member", "result": "member"},
        ),
        (
            "Step: Compose a kind note about the late loans.\n"
            "Closest in wording: agent, list_loans",
            {"tool": "agent", "result": "note"},
        ),
        (
            "Step: Text the member how many loans are out.\n"
            "Closest in wording: list_loans, send_text",
            {"tool": "send_text", "result": "sent"},
        ),
        (
            "Step: Give the loan two more weeks.\nClosest in wording: renew_loan",
            {"tool": "renew_loan", "result": "due_date"},
        ),
    ],
)

ARGUMENTS = Lesson(
    "Give the arguments of the call that does the step. Each is one of the values, or a constant "
    "copied from the step, or text with {{ values }} in it. Give null if none fits.",
    [
        (
            "Values: card, member.id, member.name, member.phone, due_date\n"
            "Step: Text the member when it is due.\n"
            "Call: send_text(phone, text): Send an SMS.",
            {"phone": "member.phone", "text": "due_date"},
        ),
        (
            "Values: bed, soil.moisture, soil.depth, plant.id, plant.name\n"
            "Step: Feed the plant 30 grams from the seaweed tub.\n"
            "Call: feed(plant_id, tub, grams): Give a plant fertiliser.",
            {"plant_id": "plant.id", "tub": "seaweed", "grams": "30"},
        ),
        (
            "Values: isbn, branch, book.title, book.shelf, book.price\n"
            'Step: File a slip for it, headed "Lost copy", with its shelf as the remark.\n'
            "Call: file_slip(isbn, heading, remark, urgent?): Leave a slip for the librarian.",
            {"isbn": "isbn", "heading": "Lost copy", "remark": "book.shelf", "urgent": None},
        ),
    ],
)

ARGUMENT = Lesson(
    "Choose what to give as one argument of the call that does the step, or null if none fits.",
    [
        (
            "Step: Text the member when it is due.\nCall: send_text(phone, text): Send an SMS.\n"
            "Choices for text: member.name, due_date, member.phone",
            {"text": "due_date"},
        ),
        (
            "Step: Feed the plant from the seaweed tub.\n"
            "Call: feed(plant_id, tub): Give a plant fertiliser.\n"
            "Choices for tub: seaweed, plant.name",
            {"tub": "seaweed"},
        ),
    ],
)

CONDITION = Lesson(
    "Write the condition as a Python expression over the values. Give null if the values cannot "
    "tell, as when it takes judgement.",
    [
        (
            "Values: bed, minimum, soil.moisture, soil.kind\n"
            "Condition: it is drier than the minimum",
            {"expression": "soil.moisture < minimum"},
        ),
        (
            "Values: card, member.fines, member.grade\nCondition: their grade is gold",
            {"expression": "member.grade == 'gold'"},
        ),
        (
            "Values: isbn, review.text, review.stars\nCondition: the reviewer seems rude",
            {"expression": None},
        ),
        (
            "Values: card, member.fines, len(loans)\nCondition: they have at least 5 books out",
            {"expression": "len(loans) >= 5"},
        ),
    ],
)

MENDING = Lesson(
    "The expression reads something that is not there. Write it again over the values, changing "
    "as little as you can. Give null if none of them will do.",
    [
        (
            "Values: card, member.mobile, member.fines\nExpression: member.phone\n"
            'Fault: no field "phone".',
            {"expression": "member.mobile"},
        ),
        (
            "Values: bed, soil.depth_cm, soil.kind\nExpression: soil.depth > 20\n"
            'Fault: no field "depth".',
            {"expression": "soil.depth_cm > 20"},
        ),
    ],
)
