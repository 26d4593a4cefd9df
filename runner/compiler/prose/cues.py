"""The English words that give a sentence its shape."""

import re


def _cue(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE)


def _any(*alternatives: str) -> str:
    return f"(?:{'|'.join(alternatives)})"


ENGLISH = _cue(
    r"\b(?:the|and|with|this|that|it|each|from|of|to|then|for)\b",
    r"\b(?:if|their|its|them|they|are|every|when|by|up|you|your|my|otherwise)\b",
)
SENTENCE_END = re.compile(r"""(?:(?<=[.!?;])|(?<=[.!?]["']))(?<!\b\w\.\w\.) +|(?<=。)""")
MANY = _cue(r"\b(?:each|every|all|them|those|these|ones)\b")
EACH_ONE = _cue(r"\b(?:each|every)\b")

# What a sentence begins with.

_FILLER = _any(
    "and|then|next|now|first|finally|lastly|also|always|afterwards|after that|please|either way",
    "in (?:any|either) case",
    "(?:when|once) (?:that is |that's )?(?:done|finished)",
    "(?:if|once|when) approved",
)
FILLERS = _cue(f"(?:{_FILLER},? )*")
OTHERWISE = _cue(r"(?:otherwise|or else|else|if not|if it (?:is not|isn't)(?=,)),? ")
BEFORE_OTHERWISE = _cue(r",? (?:and )?(?=otherwise\b)", r", (?=(?:or )?else\b)")
SETTING = _cue(r"(?:given|for|each|every|once a|at|on) [^,]{1,100}(?:, an? [^,]{1,40}){0,8}, ")
LOOP = _cue(r"for (?:each|every|all|any|those)\b")
SUBJECT = _cue(r"(?:this|it|its|you|I|we|the|there|each run|takes|runs|needs|inputs?)\b")
FORBIDS = _cue(r"(?:do not|don't|never) ")

# Conditions.

_IF = (
    r"(?:only )?(?:(?P<unless>unless|except (?:if|when|where))"
    r"|if|when|whenever|in case|provided(?: that)?|(?:as|so) long as) "
)
_NO_QUESTION = r"(?<!check)(?<!see)(?<! out)(?<!decide)(?<!even)(?<!done)(?<! me)"
_PHRASE = r"(?:[^,]|(?<=\d),(?=\d))"
IF_FIRST = _cue(rf"{_IF}(?P<condition>.{{1,300}}?)(?:, then|,| then) ")
IF_LAST = _cue(rf"{_NO_QUESTION},? (?:but )?{_IF}(?P<condition>{_PHRASE}{{1,300}}?)[.;]?$")
ANY_IF = _cue(rf"(?:^|{_NO_QUESTION} )(?:if|unless|when|whenever|except|until|as long as)\b")
RESTRICTS = _cue(ANY_IF.pattern, r"^(?:only|never|do not|don't)\b", r"\b(?:whose|otherwise)\b")
FILTER = _cue(
    r"\b(?:each|every|all|any|only|those|the ones)\b(?: [\w-]+){0,4}? "
    + _any("that|which|whose|where|over|above|under|below|worth", r"(?:\w+er|more|less) than")
    + f" {_PHRASE}+"
)
EACH = _cue(r"\b(?:each|every|all)(?: of)?(?: the| those| these| their| its)?((?: [\w-]+){2,4})")
GUARDS = _cue(r"(?:(?:only )?do (?:this|that|so)|(?P<skip>skip (?:this|that|it)))(?: step)?\W*$")
STOPS = _cue(r"(?:(?:stop|end|finish)(?: here| there| the (?:run|job))?|skip the rest)\W*$")
IDLES = _cue(r"(?:do nothing|leave (?:it|them)(?: alone| be)?|carry on|go on)\W*$")

# Approvals.

_SIGN_OFF = "approval|confirmation|sign.off|permission"
_CONSENT = _any(
    r"(?:ask|asking|(?:check|confirm)(?:ing)? (?:in )?with) (?:me|us|a (?:person|human))\b",
    r"run (?:it|this) (?:by|past) (?:me|us)\b",
    rf"\bmy (?:{_SIGN_OFF}|ok|okay|go.ahead|consent|say.so)\b",
    rf"(?:wait|ask|pause|stop) for (?:me\b|(?:\w+ )?(?:{_SIGN_OFF}))",
    r"(?:get|request|require|need)s? (?:an? )?approval",
    r"(?:let|have) me (?:approve|confirm)",
    r"\bI(?: have|'ve)? (?:approve|agree|confirm|sign(?:ed)? off|say (?:yes|so))",
)
_OF_ANYONE = _any(_CONSENT, r"approval\b|sign.off\b|approves\b|signs off\b")
ASKS = _cue(_CONSENT)
ASKS_ANYONE = _cue(_CONSENT, r"\b(?:approves|signs off)\b")
ASKS_FIRST = _cue(rf"{_CONSENT}.{{0,20}}\b(?:first|beforehand)\b")
ASKS_LAST = _cue(
    r",? (?:but )?(?:only )?(?:once|after|if|when|with|without|subject to|pending) "
    rf"(?:\w+ ){{0,3}}{_OF_ANYONE}[^,]{{0,2000}}+$",
    rf"(?:,| -|:) (?:but )?(?:\w+ )?{_CONSENT}.{{0,20}}\bfirst\W*$",
)
HINTS_AT_APPROVAL = _cue(r"\b(?:approv|confirm|sign.off|permission)")
BEFORE = _cue(r"\bbefore (?:you |we |it )?([^,.]+)")

# Where one action ends and the next begins.

_OBJECT = r"(?:the|an?|it|its|them|their|that|this|those|these|each|every|all|me|us|our|my|up)\b"
_NO_VERB = _any(
    _OBJECT,
    r"(?:so|but|with|for|to|from|in|on|at|by|as|of|into|under|and|or|not|is|are|was|has|have)\b",
    r"(?:if|unless|when|once|after|except|only|provided)\b|\w+ing\b|\w+[^e]ed\b",
)
JOINT = _cue(
    r",? (?:and )?(?:then|finally|afterwards) ",
    rf",? but (?=(?:first |get )*{_CONSENT})",
    rf"""(?:,? and|,) (?=(?!{_NO_VERB})[a-z-]+ (?:{_OBJECT}|["'`#]|\S+@))""",
    r",? and (?=(?:make sure|ensure|return)\b|stop\W*$)",
)
ASIDE = _cue(r" \((?=(?:but|only|if|unless|when|except|once|after|ask|check with)\b)([^()]*)\)")

# Other kinds of clause.

RETURNS = _cue(
    r"^(?:return|output|give back|the (?:final )?(?:output|result) (?:is|should be))\b",
    r"as the (?:run's |job's )?(?:result|output)\W*$",
)
CHECKS = _cue(
    r"(?:it is |it's |this is )?done when:? ",
    r"(?:make sure|ensure)(?: that)? ",
    r"(?:check|verify) that ",
)
NAMES_INPUTS = _cue(
    r"\b(?:given|inputs?|takes|receives?|accepts?|expects?|needs|requires|provided?|supplied)\b",
    r"\b(?:parameters?|arguments?)\b",
    r"\b(?:started|starts|run|runs|called) (?:\w+ ){0,4}(?:with|for)\b",
    r"\b(?:I|we|you)(?:'ll| will)? (?:give|pass|get|supply|name|tell|hand|specify)\b",
)
ANY_ORDER = _cue(r"\b(?:sensible|any|right|whichever) order\b", "comes (?:last|first)")
