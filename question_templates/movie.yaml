# The question templates for films. docs/domains.md explains every key.
- id: title
  identify: true
  wordings:
    - What is the title of this movie?
    - Which film is this?
    - What is this movie called?
    - Which movie is this poster for?

- id: director
  ask: director
  wordings:
    - Who directed this movie?
    - Who is the director of this film?
    - Who was this film directed by?
    - Which director made this movie?

- id: writer
  ask: writer
  wordings:
    - Who wrote this movie?
    - Who has a writing credit on this film?
    - Who is credited as a writer of this movie?
    - Who was this film written by?

- id: cast
  ask: cast
  wordings:
    - Who acts in this movie?
    - Who plays a role in this film?
    - Who is in the cast of this movie?
    - Which actor has a part in this film?

- id: composer
  ask: composer
  wordings:
    - Who composed the music for this movie?
    - Who wrote the score of this film?
    - Who is the composer of this film?
    - Which composer scored this movie?

- id: genre
  ask: genre
  wordings:
    - What is the genre of this movie?
    - What kind of film is this?
    - Which genre does this film belong to?
    - What type of movie is this?

- id: release_year
  ask: release_date
  wordings:
    - In which year was this movie first released?
    - What year did this film first come out?
    - In what year did this movie premiere?
    - What is the original release year of this film?

- id: country
  ask: country
  wordings:
    - Which country is this movie from?
    - What is the country of origin of this film?
    - Which country produced this movie?
    - From which country does this film come?

- id: language
  ask: language
  wordings:
    - What is the original language of this movie?
    - In which language was this film made?
    - What language was this movie originally in?
    - Which language is the original version of this film in?

- id: runtime
  ask: runtime
  wordings:
    - How many minutes long is this movie?
    - What is the running time of this film, in minutes?
    - For how many minutes does this film run?
    - How long is this movie, in minutes?

- id: production_company
  ask: production_company
  wordings:
    - Which company produced this movie?
    - Which studio made this film?
    - What production company is behind this movie?
    - By which company was this film produced?

- id: series
  ask: series
  wordings:
    - Which series is this movie part of?
    - What series does this film belong to?
    - Which franchise is this movie from?
    - Of which series is this film an instalment?

- id: director_birth_year
  ask: [director, birth_date]
  wordings:
    - In which year was the director of this movie born?
    - What year was this film's director born?
    - What is the birth year of this movie's director?
    - In what year was the director of this film born?

- id: director_citizenship
  ask: [director, citizenship]
  wordings:
    - Of which country is the director of this movie a citizen?
    - What is the country of citizenship of this film's director?
    - Which country is this movie's director a national of?
    - Which country's citizenship does the director of this film hold?

- id: director_birthplace
  ask: [director, birthplace]
  wordings:
    - Where was the director of this movie born?
    - What is the birthplace of this film's director?
    - In which place was this movie's director born?
    - Where was this film's director born?

- id: writer_birth_year
  ask: [writer, birth_date]
  wordings:
    - In which year was the writer of this movie born?
    - What year was this film's writer born?
    - What is the birth year of this movie's writer?
    - In what year was the writer of this film born?

- id: composer_birth_year
  ask: [composer, birth_date]
  wordings:
    - In which year was the composer of this movie born?
    - What year was this film's composer born?
    - What is the birth year of this movie's composer?
    - In what year was the composer of this film born?

- id: composer_citizenship
  ask: [composer, citizenship]
  wordings:
    - Of which country is the composer of this movie a citizen?
    - What is the country of citizenship of this film's composer?
    - Which country is this movie's composer a national of?
    - Which country's citizenship does the composer of this film hold?

- id: director_count
  count: director
  wordings:
    - How many directors does this movie have?
    - How many people directed this film?
    - By how many people was this movie directed?
    - How many directors are credited on this film?

- id: writer_count
  count: writer
  wordings:
    - How many writers are credited on this movie?
    - How many people have a writing credit on this film?
    - How many credited writers does this movie have?
    - What is the number of writers credited on this film?

- id: is_directed_by
  verify: director
  wordings:
    - "Did {value} direct this movie?"
    - "Was this film directed by {value}?"
    - "Is {value} a director of this movie?"
    - "Is {value} credited with directing this film?"

- id: is_written_by
  verify: writer
  wordings:
    - "Does {value} have a writing credit on this movie?"
    - "Is {value} credited as a writer of this film?"
    - "Is {value} a credited writer of this movie?"
    - "Do the writing credits of this film include {value}?"

- id: is_from_year
  verify: release_date
  wordings:
    - "Was this movie first released in {value}?"
    - "Did this film first come out in {value}?"
    - "Is {value} the year this movie premiered?"
    - "Does this film date from {value}?"

- id: is_of_genre
  verify: genre
  wordings:
    - "Is this {value:a-lower} movie?"
    - "Is this {value:a-lower} film?"
    - "Does this movie belong to the {value:lower} genre?"
    - "Is {value:lower} one of the genres of this film?"

# Templates for the genres whose names would be ungrammatical in the wordings above.
- id: is_animated
  verify: genre
  value: Animation
  wordings:
    - Is this an animated movie?
    - Is this film animated?
    - Is this an animation film?
    - Is this movie a work of animation?

- id: is_biography
  verify: genre
  value: Biography
  wordings:
    - Is this a biographical movie?
    - Is this film a biography?
    - Is this a biographical film?
    - Does this movie belong to the biography genre?

- id: is_film_noir
  verify: genre
  value: Film-Noir
  wordings:
    - Is this a film noir?
    - Is this movie a film noir?
    - Does this movie belong to the film noir genre?
    - Does this movie count as film noir?

- id: is_historical
  verify: genre
  value: History
  wordings:
    - Is this a historical movie?
    - Is this a historical film?
    - Does this movie belong to the history genre?
    - Is history one of the genres of this film?

- id: is_sports
  verify: genre
  value: Sport
  wordings:
    - Is this a sports movie?
    - Is this a sports film?
    - Is this movie about sport?
    - Does this film belong to the sports genre?

- id: is_before_year
  compare: release_date
  direction: below
  wordings:
    - "Was this movie first released before {value}?"
    - "Did this film come out before {value}?"
    - "Did this movie premiere earlier than {value}?"
    - "Does this film date from before {value}?"

- id: is_after_year
  compare: release_date
  direction: above
  wordings:
    - "Was this movie first released after {value}?"
    - "Did this film first come out after {value}?"
    - "Did this movie premiere later than {value}?"
    - "Does this film date from after {value}?"

- id: is_older_than_film
  compare: release_date
  direction: below
  against: anchor
  wordings:
    - "Did this movie come out before the film {value}?"
    - "Is this movie older than the film {value}?"
    - "Was this film released earlier than the movie {value}?"
    - "Did this film premiere before the movie {value}?"

- id: is_longer_than
  compare: runtime
  direction: above
  wordings:
    - "Is this movie longer than {value} minutes?"
    - "Does this film run for more than {value} minutes?"
    - "Is the running time of this movie over {value} minutes?"
    - "Does this film last more than {value} minutes?"

- id: is_shorter_than_film
  compare: runtime
  direction: below
  against: anchor
  wordings:
    - "Is this movie shorter than the film {value}?"
    - "Does this film have a shorter running time than the movie {value}?"
    - "Does this movie take less time to watch than the film {value}?"
    - "Is this film shorter than the movie {value}?"
