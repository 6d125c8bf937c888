"""Saying a statement as a person would, by filling the fields of its form's words."""

import re

from srpr.rule_learning.conditions import Amount
from srpr.rule_learning.measures import LENGTH
from srpr.rule_learning.phrases import HALVES, Noun, Relation
from srpr.rule_learning.statements import FORMS, Statement

_NUMBERS = ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_DENIALS = {  # how a clause begins, and how its denial does
    r"there is an even ": "there is an odd ",
    r"there is an? ": "there is no ",
    r"an? ": "no ",
    r"(every|all the) ": r"not \1 ",
    r"(two|three) (?!.*while)": r"no \1 ",
    r"(there are )?at least (?!one)": r"\1fewer than ",
    r"(there (?:is|are)) ": r"\1 not ",
    r"(the \w+ \w+ is) (?!.*every)": r"\1 not ",
    r"": "it is false that ",
}


def words_of(statement: Statement, amount: Amount | None) -> str:
    """A statement as a clause. Without an amount, it says "so many"."""
    form = FORMS[statement.form]
    nouns = [phrase for phrase in statement.phrases if isinstance(phrase, Noun)] or [Noun()]
    relations = [phrase for phrase in statement.phrases if isinstance(phrase, Relation)] or [Relation()]
    x, y, relation = nouns[0], nouns[-1], relations[0]
    if (
        statement.form in ("some some", "near", "close")
        and x == Noun()
        and relation.link in ("", "touches", "is identical to")
    ):
        x, y = y, x  # the relation is mutual, so the noun that says more can lead
    is_one = amount is not None and amount.number == 1 and amount.way != "even"
    is_other = y in (x, Noun()) and not y.rank
    is_adjective = len(y.properties) == 1 and y.properties[0].attribute != "shape"
    verb, tail = _verb(relation)
    fields = {
        "an_x": _one(x),
        "every_x": _the(x) or f"every {_bare(x)}",
        "xs": plural_of(x),
        "two_xs": f"{'the ' if x.rank else ''}two {plural_of(x)}",
        "x_or_xs": _bare(x) if is_one else plural_of(x),
        "a_y": f"another {_bare(y)}" if is_other and "another" not in tail + _of(relation) else _one(y),
        "every_y": f"every {'other ' * is_other}{_bare(y)}",
        "ys": plural_of(y),
        "being_y": y.properties[0].word if is_adjective else _one(y),
        "verb": verb,
        "verbs": verb if is_one else re.sub(r"^\w+", lambda word: _plural_verb(word[0]), verb),
        "tail": tail,
        "of": _of(relation),
        "shared": _shared(relation),
        "also_shared": _shared(relations[-1]),
        "attributes": "".join(relation.same) if is_one else f"different {''.join(relation.same)}s",
        "be": "is" if is_one or amount == Amount("even") else "are",
        "pairs": "pair" if is_one else "pairs",
        "amount": _amount(amount) if form.gives == "count" else "",
        "limit": f"{abs(amount.number):g}{LENGTH.suffix}" if amount else "so many percent",
    }
    is_mutual = form.mutual and x == y and not relation.link
    words = (form.mutual if is_mutual else form.words).format(**fields)
    words = re.sub(r"^(there is )?at least one ", r"\1a ", words).replace(
        "at least two objects have", "two objects have"
    )
    return re.sub(r"\ba (?=[aeiou])", "an ", words)


def denial_of(clause: str) -> str:
    """The opposite of a clause."""
    start = next(start for start in _DENIALS if re.match(start, clause))
    return re.sub(start, _DENIALS[start], clause, count=1)


def plural_of(noun: Noun) -> str:
    """A noun in the plural, such as "red objects that are not circles"."""
    return _bare(noun, is_plural=True)


def _bare(noun: Noun, is_plural: bool = False) -> str:
    """A noun with no article."""

    def thing(shape: str) -> str:
        if shape.startswith("shape "):
            return f"{thing('object')} of {shape}"
        return shape + is_plural * ("es" if shape.endswith(("s", "x")) else "s")

    before, head, after = [noun.rank], "object", []
    for each in sorted(noun.properties, key=lambda each: each.attribute in ("colour", "shade")):
        if not each.wanted:
            what = f"{'' if is_plural else 'a '}{thing(each.word)}" if each.attribute == "shape" else each.word
            after.append(f"that {'are' if is_plural else 'is'} not {what}")
        elif each.attribute == "shape":
            head = each.word
        elif each.attribute in HALVES:
            after.insert(0, each.word)
        else:
            before.append(each.word)
    return " ".join([*before, thing(head), *after]).strip()


def _the(noun: Noun) -> str:
    """A noun that picks out one object. Two are outermost."""
    return f"the {_bare(noun)}" if noun.rank not in ("", "outermost") else ""


def _one(noun: Noun) -> str:
    return _the(noun) or f"a {_bare(noun)}"


def _amount(amount: Amount | None) -> str:
    if amount is None:
        return "so many"
    return "an even number of" if amount.way == "even" else f"{amount.way} {_NUMBERS[int(amount.number)]}"


def _verb(relation: Relation) -> tuple[str, str]:
    """What is said between the two nouns, and what after them."""
    same, different = " and ".join(relation.same), " and ".join(relation.different)
    if relation.link:
        return relation.link, _of(relation)
    if same:
        return f"has the same {same} as", f", but another {different}" if different else ""
    return f"differs in {different} from", ""


def _plural_verb(verb: str) -> str:
    return {"is": "are", "has": "have"}.get(verb) or re.sub(r"(?<=ch|sh|ss)es$|s$", "", verb)


def _of(relation: Relation) -> str:
    parts = [
        f"{which} {' and '.join(names)}"
        for which, names in (("the same", relation.same), ("another", relation.different))
        if names
    ]
    return f" of {' and '.join(parts)}" if parts else ""


def _shared(relation: Relation) -> str:
    same = [f"the same {' and '.join(relation.same)}"] if relation.same else []
    return " and ".join(same + [f"different {each}s" for each in relation.different])
