"""Rewrites generated text events into the shapes that real traffic has."""

import random

MIXED_FLAGS = ["--bucket", "I1,I2,I3"]


def rewrite(source, path, change):
    """`change` takes a line's fields, each as `NAME VALUE`. The first line keeps them all, since
    Fwumious Wabbit is told their names from it. Returns the mean number of features."""
    features = count = 0
    with open(source) as lines, open(path, "w") as out:
        out.write(lines.readline())
        for line in lines:
            label, *fields = line.rstrip().split(" |")
            text = " |".join(change(fields))
            features += text.count(" ") - text.count("|")
            count += 1
            print(label, text, sep=" |", file=out)
    return features / count


def with_gaps(source, path):
    """Leaves out a tenth of the fields at random."""
    draw = random.Random(1).random
    rewrite(source, path, lambda fields: [field for field in fields if draw() > 0.1])
    return path


def mixed(source, path):
    """Of the 39 fields, three are for --bucket, one is an amount, one a list of one to four values,
    one a URL and one has accents. Five others are each left out of a fifth of the lines."""
    rng = random.Random(1)

    def change(fields):
        fields[3] = f"I4 price:{0.1 + int(fields[3].split()[1]) % 100 / 50:.2f}"
        fields[13] += "".join(f" tag{rng.randrange(200)}" for _ in range(rng.randrange(4)))
        fields[14] = fields[14].replace(" ", " https://news.example/world/", 1)
        fields[15] = fields[15].replace(" ", " São_Paulo_", 1)
        return [field for i, field in enumerate(fields) if i % 5 or i < 16 or rng.random() > 0.2]

    return rewrite(source, path, change)
