"""Write 1,200 made-up messages to a help desk, each with the team that should get it, as CSV.

One label in twenty is drawn at random, as people also route some messages wrongly.
"""

import csv
import random
import sys

SUBJECTS = {
    "billing": ["my invoice", "the monthly fee", "a refund", "my last payment", "the discount"],
    "delivery": ["my parcel", "the courier", "the tracking number", "my order", "the shipment"],
    "security": ["my password", "a strange login", "a stolen card", "a fake e-mail", "my PIN"],
}
SENTENCES = [
    "I have a problem with {own}.",
    "Can someone help me with {own}?",
    "Who do I talk to about {own}?",
    "Still no news about {own}.",
    "Please look into {own} and {other}.",
    "Never mind {other}, this is about {own}.",
]
OPENINGS = ["", "Hello. ", "Good morning! ", "Urgent: ", "Sorry to write again. "]
ENDINGS = ["", " Thanks.", " Please call me.", " This is the third time I ask."]

if __name__ == "__main__":
    random.seed(0)
    teams, writer = list(SUBJECTS), csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["message", "team"])
    for team in random.choices(teams, weights=[5, 4, 1], k=2400):
        own, other = (random.choice(SUBJECTS[each]) for each in (team, random.choice(teams)))
        sentence = random.choice(SENTENCES).format(own=own, other=other)
        label = random.choice(teams) if random.random() < 0.05 else team
        writer.writerow([random.choice(OPENINGS) + sentence + random.choice(ENDINGS), label])
