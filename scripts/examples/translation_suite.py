"""The `translation` example: invented English sentences, French renderings with planted faults, and their scores."""

import random
from itertools import product

WHO = [
    ("The manager", "La directrice"),
    ("Our neighbour", "Notre voisin"),
    ("My sister", "Ma sœur"),
    ("The new assistant", "Le nouvel assistant"),
    ("Your colleague", "Votre collègue"),
]
# Domain, English, French, and French with the wrong meaning.
WHAT = [
    ("travel", "missed the last train", "a raté le dernier train", "a pris le dernier train"),
    ("travel", "booked a room near the station", "a réservé une chambre près de la gare", "a réservé une table près de la gare"),
    ("travel", "cancelled the return flight", "a annulé le vol de retour", "a annulé le vol aller"),
    ("work", "attended the meeting", "a assisté à la réunion", "a attendu la réunion"),
    ("work", "signed the contract", "a signé le contrat", "a signalé le contrat"),
    ("work", "asked for a pay rise", "a demandé une augmentation", "a exigé une promotion"),
    ("home", "returned the book to the library", "a rendu le livre à la bibliothèque", "a rendu le livre à la librairie"),
    ("home", "repaired the kitchen tap", "a réparé le robinet de la cuisine", "a remplacé le robinet de la cuisine"),
    ("home", "left the keys under the mat", "a laissé les clés sous le paillasson", "a laissé les clés sur le paillasson"),
]  # fmt: skip
WHEN = [
    ("yesterday", "hier"),
    ("last week", "la semaine dernière"),
    ("on Monday evening", "lundi soir"),
    ("two days ago", "il y a deux jours"),
]
# Each system's skill, and the sentences that it was given.
SYSTEMS = {
    "large": (1.1, slice(0, 100)),
    "distilled": (1.05, slice(0, 100)),
    "small": (0.1, slice(0, 100)),
    "vendor": (0.6, slice(100, 180)),
}


def tables() -> dict[str, list[dict]]:
    rng = random.Random(11)
    sentences = [(*parts, rng.gauss(0, 0.6), rng.gauss(0, 0.6)) for parts in product(WHO, WHAT, WHEN)]
    rng.shuffle(sentences)
    outputs, ratings = [], []
    for system, (skill, given) in SYSTEMS.items():
        # Every system numbers its items from 1, so the ids say nothing about who saw what.
        for number, (who, (domain, english, right, wrong), when, *ease) in enumerate(sentences[given], 1):
            accuracy, fluency = (min(5, max(1, round(3.4 + skill + e + rng.gauss(0, 0.5)))) for e in ease)
            time = when[1] if accuracy not in (1, 3) else ""
            words = [who[1], right if accuracy > 2 else wrong, time]
            text = " ".join(
                filter(None, words if fluency > 3 else [words[0], words[2], words[1].replace("a ", "il a ", 1)])
            )
            row = {"item_id": str(number), "system": system}
            outputs.append({**row, "domain": domain, "input": f"{who[0]} {english} {when[0]}.", "output": f"{text}."})
            scores = {"accuracy": accuracy, "fluency": fluency}
            ratings += [{**row, "rater": "invented-judge", "criterion": c, "score": s} for c, s in scores.items()]
    return {"outputs.jsonl": outputs, "ratings.csv": ratings}
