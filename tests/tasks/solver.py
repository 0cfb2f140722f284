"""Solves the generated tasks from an item's text and question, sharing no code with them."""

import re

PROBLEMS = {
    "pending": "pending|in progress",
    "declined": "declined|would not let",
    "duplicate": "twice|two times",
    "unrecognised": "not mine|nothing about",
    "wrong_amount": "wrong sum|amount of",
    "fee_on": "a fee|extra charge",
    "cancel": "cancel|stop the",
}


def yes_or_no(truth):
    return "yes" if truth else "no"


def only(found):
    [one] = set(found)
    return one


def end_of_chain(item):
    voided = set(re.findall(r"Entry (\d+) is voided", item.state.text))
    latest = {}
    entries = re.findall(r"^Entry (\d+) \((.+?)\): (\w+ \S+) (.+)$", item.state.text, re.MULTILINE)
    for number, _, subject, rest in sorted(entries, key=lambda entry: entry[1]):
        if number not in voided and not subject.startswith("draft"):
            latest[subject] = rest
    subject = re.search(r"from (\w+ \d+)", item.questions[0].text)[1]
    while not (end := re.fullmatch(r'is in (\w+)\.|reads "(.*)"', latest[subject])):
        subject = " ".join(latest[subject].rstrip(".").split()[-2:])
    return end[1] or end[2]


def intent_of(report, options):
    problem = only(name for name, pattern in PROBLEMS.items() if re.search(pattern, report))
    names = (name for name in options if name.startswith(problem))
    return only(name for name in names if name.removeprefix(problem).replace("_", " ") in report)


def stacked_office(item):
    return yes_or_no(item.questions[0].text.endswith(f" {end_of_chain(item)}?"))


def stacked_banking(item):
    return intent_of(end_of_chain(item), item.questions[0].options)


def ticket_counting(item):
    rows = re.findall(r"^\d+, (\w+), ([\w ]+), (\d\d:\d\d)$", item.state.text, re.MULTILINE)
    count = sum(row[:2] == ("open", "card payment") and row[2] > "12:00" for row in rows)
    return yes_or_no(count > int(re.search(r"more than (\d+)", item.questions[0].text)[1]))


def counterfactual_capitals(item):
    number, city, country = re.search(
        r"(\d+), is (.+) the capital of (.+)\?", item.questions[0].text
    ).groups()
    assert item.state.text.count(country) == 1
    return yes_or_no(
        only(re.findall(rf"Passage {number}: .* of {country} is (.+)\.", item.state.text)) == city
    )


def office_lookup(item):
    user = re.search(r"\w+-\w+", item.questions[0].text)[0]
    place = only(re.findall(rf"User {user} works in (.+)\.", item.state.text))
    if place.startswith("office"):
        place = only(re.findall(rf"{place.capitalize()} is in (\w+)\.", item.state.text))
    return (
        place if item.questions[0].type == "choice" else yes_or_no(place in item.questions[0].text)
    )


def card_needle(item):
    report = only(re.findall(r"^Open case \d+: (.*)", item.state.text, re.MULTILINE))
    return yes_or_no(re.search("kept|swallowed|never came out", report))
