# What the terminal and the reports print for each stored reject reason and count label.
# The keys are values in the dataset's files and must never change. `{}` stands for a variable part.

reject_reasons:
  # crawl: anchors
  anchor has no name: the anchor has no name
  anchor beyond the limit: the anchor was not among those that --limit selected
  anchor not found in the source: the anchor was not found in the source
  listed anchor has an id destroyed by rounding: an --anchors entry has an id that a spreadsheet rounded
  listed anchor has an id that is not valid: an --anchors entry has an invalid id
  listed anchor is ambiguous: an --anchors entry matches several entities
  listed anchor is not confirmed by the facts: an --anchors entry matches a name, but no hint confirms the match
  listed anchor is not of the domain's class: an --anchors entry matches only entities outside the domain's classes
  listed anchor not found in the source: an --anchors entry was not found in the source
  item of an excepted class: the item belongs to a class that the domain excludes
  item of an excepted category: the item belongs to a category that the domain excludes
  title of another type: the IMDb title has a type that the domain does not include, such as a TV episode
  row of totals: the row holds column totals, not an anchor
  one id with several names: rows with different names have the same id
  id that another entity bears too (both are kept): two entities have the same external id; both were kept
  not a valid {} id (the row is kept): an invalid {} id was ignored; the rest of its row was kept
  not a valid {} id: the {} id is invalid
  id destroyed by a spreadsheet's rounding (the row is kept): an id that a spreadsheet rounded was ignored; the rest of its row was kept
  id destroyed by a spreadsheet's rounding: a spreadsheet rounded the id, so it cannot be recovered
  name is damaged text: the anchor's name has an encoding error

  # crawl: values
  value has no name in the source: the value is an entity for which the source has no label
  value is damaged text: the value has an encoding error
  value is unknown: the source marks the value as unknown
  value is empty: the value is empty
  value is an id or a record, not a name: the value is an id or a JSON record instead of a name
  value is not a clear {}: the value cannot be parsed as an unambiguous {}
  value is not a {}: the value cannot be parsed as a {}
  value too general to be an answer: the domain lists the value as too general to be an answer
  placeholder for a missing value: the cell holds a placeholder for a missing value, such as N/A
  placeholder or housekeeping tag: the value is a placeholder or a cataloguing tag, not a fact
  day and month, whose order is unclear (the year is kept): the order of day and month is ambiguous, so only the year was kept
  date does not give a year: the date is less precise than a year
  quantity in an unmapped unit: the quantity has a unit that the domain cannot convert
  text in another language: the text is not in the requested language
  deprecated statement: the Wikidata statement is deprecated
  statement that there is no value: the Wikidata statement says that no value exists
  entry that names no author: the Open Library author entry has no author
  namesake of a value that is kept: a source gave another entity with the same name, and the first source's entity was kept
  "no question: the sources disagree": the sources disagree on the value, so no question uses it
  "no question: records of one anchor disagree": the anchor's records disagree on the value, so no question uses it
  "no question: the value stands for unnamed people": the value is a term such as Various or Anonymous, so no question uses it
  "no question: a name is given in another language": a person's name is in another language, so no question uses the relation
  "no question: the value is marked as uncertain": the source marks the value as uncertain, so no question uses it
  "no question: the value may be several names": the value may contain several names, so no question uses it
  "no question: the value may be several names; separate them with |": "the value may contain several names, so no question uses it; separate the names with |"
  "names that cannot be told apart; separate them with |": "the list of people cannot be split reliably; separate the names with |"
  "no question: title.crew lacks a name in title.principals": IMDb's title.principals credits a person, but title.crew is absent or omits them, so no question uses the relation

  # images and import
  no such file: the image file does not exist
  file cannot be read: the image file cannot be read
  row has no path or URL: the row has neither an image path nor a URL
  no id says whose picture it is: neither the file name nor the row contains an anchor id
  id cannot be read: the anchor id is invalid
  ids name several anchors: the image's ids match several anchors
  anchor is not in the KB: the image's anchor is not in the knowledge base
  file is not a picture: the file is not in a supported image format
  picture is cut short or damaged: the image is truncated or corrupt
  picture has more than {} pixels: the image has more than {} pixels
  file has more than {} bytes: the file is larger than {} bytes
  "placeholder: the picture is blank": the image is blank
  "placeholder: less than {} pixels wide or high": the image is less than {} pixels wide or high
  "placeholder: one picture for many unrelated anchors": many unrelated anchors have this image, so it is a placeholder
  copy of another picture of its anchor: the image duplicates another image of the same anchor
  file is not on the wiki: the wiki has no file with this name
  not a valid http(s) URL: the URL is not a valid http or https URL
  URL leads to a private address (--allow-private permits it): the URL resolves to a private address, which requires --allow-private
  URL leads to Wikimedia, which requires --contact: the URL is on a Wikimedia host, which requires --contact
  URL redirects without end: the URL redirects too many times
  host answered HTTP {}: the server responded with HTTP status {}
  host was given up for now: the server failed repeatedly or asked for a long wait; the next run retries
  download failed for now: the download failed; the next run retries it
  several different files fit: several different files match the image's id or path
  no file has its id or path: no file matches the image's id or path

  # read
  picture has no file: the imported image has no file
  word of a picture that is not in the dataset: the OCR word belongs to an image that is not in the dataset
  word is outside its picture: the OCR word's box lies outside its image
  word is placed in pixels, and its picture has no known size: the OCR word's box is in pixels, but the image size is unknown

  # questions
  anchor with no question: the anchor received no question
  anchor with no picture: the anchor has no image, so it received no question
  the answer is a raw id or damaged text: the answer is a raw id or has an encoding error
  the path leads through several entities: the question is ambiguous, because an intermediate step has several entities
  a true answer is missing from the KB: one of the correct answers is missing from the knowledge base, or is unreliable
  several values where only one can be right: the relation must have one value, but the knowledge base has several
  an outranked date is earlier: the source has an earlier date than the one that it prefers
  the anchor's name gives the answer away: the anchor's name reveals the answer
  a namesake has another answer: another anchor with the same name has a different answer, or none
  the wording names the anchor: the question text contains the anchor's name
  a wording holds the answer: the text of a question contains the answer
  facts may be incomplete, so a count is unsafe: the list of values may be incomplete, so a count could be wrong
  facts may be incomplete, so No is unsafe: the list of values may be incomplete, so the answer No could be wrong
  this kind of question has its share: this kind of question had already reached its fraction of the mix (see --mix)
  the picture has enough questions: the image had already reached its question limit (see --per-image), or had a question on the same relation
  the answer is too common: the answer is so frequent that it could be guessed (see --no-thin)
  no partner for a yes/no pair: no image with the opposite answer was found to complete a balanced yes/no pair, or no slot value was usable
  another question on the picture hints at the answer: another question on the same image would reveal the answer
  no value can be given that hints at no answer: no slot value was found that is usable and reveals no other answer
  rejected in review: reviewers rejected it
  its picture was rejected in review: reviewers rejected the question's image
  the same question on another picture was rejected: reviewers rejected the same question on another image of the anchor
  the other half of its pair was rejected: reviewers rejected the other question of its yes/no pair

  # paraphrases
  the dataset has no such wording or question: the row's id matches no wording or question of the dataset
  the dataset has no such wording: the row's id matches no wording of the dataset
  it is longer than {} characters: the paraphrase is longer than {} characters
  its value was changed or lost: the paraphrase changes or omits the question's slot value
  "the slot {value} is lost": "the paraphrase omits the slot {value}"
  "the slot {value} is there twice": "the paraphrase contains the slot {value} more than once"
  it has a slot, and its wording has none: the paraphrase has a slot, but the original wording has none
  its assignment was rejected: the submission was rejected in Mechanical Turk or Label Studio
  "it has markup, or a slot that is not {value}": "the paraphrase contains markup, or a slot other than {value}"
  it has stray quotation marks: the paraphrase contains stray quotation marks
  it has the wrong one of a and an: the paraphrase confuses the articles a and an
  it has a word twice over: the paraphrase repeats a word
  it has damaged characters; save the file as UTF-8: the paraphrase has an encoding error or unprintable characters; save the file as UTF-8
  it is not one sentence: the paraphrase is not a single sentence
  it starts with the value, which has no capital: the paraphrase starts with the slot, whose value is in lower case
  the value is an adjective here, such as French: the paraphrase uses the slot as a noun, but its value is an adjective such as French
  it does not compare in the same direction: the paraphrase adds, reverses or drops a comparison
  a name, number or answer is written in: the paraphrase contains a specific name, number or answer
  the answer is written in: the paraphrase adds the word "yes" to a yes/no question
  it adds a condition, or changes the unit: the paraphrase adds a condition or changes the unit
  it is a copy of a wording: the paraphrase has the same words as an existing wording
  it has the meaning of another template: the paraphrase has the meaning of a different template
  it no longer says what is asked about: the paraphrase omits the relation that the question asks about
  a negation was added or lost: the paraphrase adds or removes a negation
  it has become a yes/no question: the paraphrase turns an open question into a yes/no question
  it is no longer a yes/no question: the paraphrase turns a yes/no question into an open question
  one of the two asks for a count, and the other does not: only one of the wording and its paraphrase asks for a count
  it asks for a {}, not a {}: the paraphrase asks for a {} instead of a {}
  an "or" was added: the paraphrase adds an alternative with "or"

# Each follows a number. A label that is not listed is printed unchanged.
count_labels:
  pictures: images
  pictured anchors: anchors with an image
  pictures with a file: images with a file
  to try again: images to retry
  with no text: images without text
  show their anchor's name: images with an exact match of their anchor's name
  after correction: with an exact or approximate match
  linked: linked to an anchor
  to their own anchor: linked to the correct anchor
  facts withdrawn: facts rejected in review
  questions on held-back pictures: questions on images that are dropped or await a verdict
  questions on those: questions that depend on omitted facts or entities
