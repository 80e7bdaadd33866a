"""Famous texts in the public domain, and texts that aren't English prose."""

FAMOUS = {
    "preamble": (
        "We the People of the United States, in Order to form a more perfect Union, establish "
        "Justice, insure domestic Tranquility, provide for the common defence, promote the general "
        "Welfare, and secure the Blessings of Liberty to ourselves and our Posterity, do ordain "
        "and establish this Constitution for the United States of America."
    ),
    "genesis": (
        "In the beginning God created the heaven and the earth. And the earth was without form, "
        "and void; and darkness was upon the face of the deep. And the Spirit of God moved upon "
        "the face of the waters. And God said, Let there be light: and there was light. And God "
        "saw the light, that it was good: and God divided the light from the darkness. And God "
        "called the light Day, and the darkness he called Night. And the evening and the morning "
        "were the first day."
    ),
    "declaration": (
        "We hold these truths to be self-evident, that all men are created equal, that they are "
        "endowed by their Creator with certain unalienable Rights, that among these are Life, "
        "Liberty and the pursuit of Happiness. That to secure these rights, Governments are "
        "instituted among Men, deriving their just powers from the consent of the governed."
    ),
}
NOT_PROSE = {
    "not English": [
        "Die Fähre verließ den Hafen im Morgengrauen, und die Möwen folgten ihr aufs Meer hinaus.",
        "Le cuisinier, qui détestait les bateaux, a préparé de la soupe pour tout le monde.",
        "Паром вышел из гавани на рассвете, и чайки летели за ним до самого открытого моря.",
        "渡轮在黎明时分离开了港口海鸥跟着它飞向大海船上的人都没有去过里斯本所以他们争论那里的天气",
    ],
    "not prose": [
        "def area(shape):\n    if shape.kind == 'circle':\n        return pi * shape.r ** 2\n"
        "    for side in shape.sides:\n        total += side.length(unit=cm)\n    return total\n",
        "SELECT name, count(*) FROM ships WHERE port_id = 7 AND year > 1990 GROUP BY name;",
        "name,home port,kind\nBlue Gull,Port Ellen,ferry\nThe Otter,Oban,tug\nRose,Leith,barge",
        "| ship | port |\n|---|---|\n| Gull | Oban |\n| Otter | Leith |\n| Rose | Wick |",
        "\U0001f600 \U0001f389\U0001f389 \U0001f44d " * 20,
        "buffalo " * 80,
        "12.5 13.1 14.0 15.2 16.8 17.3 18.9 19.4 20.0 21.7",
    ],
}
# Written for these tests, by a language model.
CHATTY = (
    "Urban gardens offer a wide range of benefits for both individuals and communities. First and "
    "foremost, they provide access to fresh, nutritious produce, which can be difficult to find in "
    "many neighborhoods. Additionally, gardening encourages physical activity and helps reduce "
    "stress, contributing to overall well-being. Moreover, these shared spaces foster a sense of "
    "belonging by bringing together people from diverse backgrounds. It is also important to note "
    "that urban gardens play a crucial role in supporting biodiversity and improving air quality. "
    "In conclusion, by investing in urban gardens, cities can create healthier, more sustainable, "
    "and more resilient environments for future generations."
)
