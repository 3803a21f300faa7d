# The question templates for books. docs/domains.md explains every key.
- id: title
  identify: true
  wordings:
    - What is the title of this book?
    - Which book is this?
    - What is this book called?
    - Which book is this the cover of?

- id: author
  ask: author
  wordings:
    - Who wrote this book?
    - Who is the author of this book?
    - Who is this book by?
    - Who was this book written by?

- id: genre
  ask: genre
  wordings:
    - What is the genre of this book?
    - Which category does this book belong to?
    - What kind of book is this?
    - Under which category would a bookshop list this book?

- id: subject
  ask: subject
  wordings:
    - What is this book about?
    - What is the subject of this book?
    - Which topic does this book deal with?
    - What is one subject that this book covers?

- id: publisher
  ask: publisher
  wordings:
    - Who published this book?
    - Who is the publisher of this book?
    - Which publisher brought out this book?
    - By which publisher was this book issued?

- id: publication_year
  ask: publication_date
  wordings:
    - In which year was this book published?
    - What year did this book come out?
    - What is the publication year of this book?
    - In what year did this book appear?

- id: language
  ask: language
  wordings:
    - In which language was this book written?
    - What language was this book written in?
    - Which language did the author write this book in?
    - What is the original language of this book?

- id: pages
  ask: pages
  wordings:
    - How many pages does this book have?
    - What is the page count of this book?
    - How many pages long is this book?
    - How many pages are there in this book?

- id: series
  ask: series
  wordings:
    - Which series is this book part of?
    - What series does this book belong to?
    - Which series is this book from?
    - Of which series is this book a volume?

- id: author_birth_year
  ask: [author, birth_date]
  wordings:
    - In which year was the author of this book born?
    - What year was this work's author born?
    - What is the birth year of this book's author?
    - In what year was the author of this work born?

- id: author_citizenship
  ask: [author, citizenship]
  wordings:
    - Of which country is the author of this book a citizen?
    - What is the country of citizenship of this work's author?
    - Which country is this book's author a national of?
    - Which country's citizenship does the author of this work hold?

- id: author_birthplace
  ask: [author, birthplace]
  wordings:
    - Where was the author of this book born?
    - What is the birthplace of this work's author?
    - In which place was this book's author born?
    - Where was this work's author born?

- id: publisher_location
  ask: [publisher, located_in]
  wordings:
    - Where is the publisher of this book located?
    - Where is this book's publisher based?
    - Where is the company that published this book?
    - In which place is the publisher of this book based?

- id: author_count
  count: author
  wordings:
    - How many authors does this book have?
    - How many people are credited as authors of this book?
    - How many authors are named for this book?
    - What is the number of authors of this book?

- id: is_written_by
  verify: author
  wordings:
    - "Did {value} write this book?"
    - "Was this book written by {value}?"
    - "Is {value} an author of this book?"
    - "Is this book by {value}?"

- id: is_of_genre
  verify: genre
  wordings:
    - "Does this book belong to the {value} category?"
    - "Would a bookshop list this book under {value}?"
    - "Is this a book from the {value} section?"
    - "Is this book classed under {value}?"

- id: is_on_finance
  verify: genre
  value: Business & Money
  wordings:
    - Is this book related to business or finance?
    - Is this a book about business or money?
    - Is this a business or finance book?
    - Does this book deal with business or finance?

- id: has_more_pages
  compare: pages
  direction: above
  wordings:
    - "Does this book have more than {value} pages?"
    - "Is this book over {value} pages long?"
    - "Is this book longer than {value} pages?"
    - "Is the page count of this book above {value}?"

- id: has_fewer_pages
  compare: pages
  direction: below
  wordings:
    - "Does this book have fewer than {value} pages?"
    - "Is this book under {value} pages long?"
    - "Is this book shorter than {value} pages?"
    - "Is the page count of this book below {value}?"

- id: is_longer_than_book
  compare: pages
  direction: above
  against: anchor
  wordings:
    - "Does this one have more pages than the book {value}?"
    - "Is this book longer than the book {value}?"
    - "Is its page count higher than that of the book {value}?"
    - "Are there more pages in this book than in the book {value}?"

- id: is_author_born_before
  compare: [author, birth_date]
  direction: below
  wordings:
    - "Was the author of this book born before {value}?"
    - "Was this book's author born earlier than {value}?"
    - "Is this book by an author born before {value}?"
    - "Was this book written by someone born before {value}?"
