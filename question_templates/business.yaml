# The question templates for brands. docs/domains.md explains every key.
- id: name
  identify: true
  wordings:
    - Which brand is this?
    - What is the name of this business?
    - What is this brand called?
    - Which business does this sign belong to?

- id: name_of_type
  identify: true
  given: type
  wordings:
    - "Which {value:lower} is this?"
    - "What is the name of this {value:lower}?"
    - "What is this {value:lower} called?"
    - "Which {value:lower} does this sign belong to?"

- id: type
  ask: type
  wordings:
    - What kind of business is this?
    - What type of business is this?
    - What sort of business does this sign stand for?
    - What kind of place or company is this?

- id: industry
  ask: industry
  wordings:
    - Which industry is this brand in?
    - What industry does this business belong to?
    - In which sector does this company operate?
    - What line of business is this brand in?

- id: product
  ask: product
  wordings:
    - What does this brand sell?
    - What does this business offer its customers?
    - What does this company make or sell?
    - What is one product of this brand?

- id: country
  ask: country
  wordings:
    - Which country is this brand from?
    - What is the home country of this business?
    - From which country does this company come?
    - What is the country of origin of this brand?

- id: headquarters
  ask: headquarters
  wordings:
    - Where is this company headquartered?
    - Where is the head office of this business?
    - Where does this brand have its headquarters?
    - Where is this company based?

- id: founding_year
  ask: inception
  wordings:
    - In which year was this brand founded?
    - What year was this business established?
    - In what year did this company start?
    - What is the founding year of this brand?

- id: founder
  ask: founder
  wordings:
    - Who founded this brand?
    - Who started this business?
    - Who is a founder of this company?
    - Who was this business founded by?

- id: ceo
  ask: ceo
  wordings:
    - Who is the CEO of this company?
    - Who is the chief executive of this business?
    - Who leads this company as its CEO?
    - Who is this brand's chief executive officer?

- id: parent
  ask: parent
  wordings:
    - What is the parent company of this brand?
    - Which company owns this brand?
    - Which company is this business a subsidiary of?
    - What is the parent organisation of this business?

- id: headquarters_country
  ask: [headquarters, country]
  wordings:
    - In which country is this company headquartered?
    - Which country is the head office of this business in?
    - In what country does this brand have its headquarters?
    - In which country is this company's main office?

- id: founder_birth_year
  ask: [founder, birth_date]
  wordings:
    - In which year was the founder of this brand born?
    - What year was this company's founder born?
    - What is the birth year of this brand's founder?
    - In what year was the founder of this company born?

- id: founder_citizenship
  ask: [founder, citizenship]
  wordings:
    - Of which country is the founder of this brand a citizen?
    - What is the country of citizenship of this company's founder?
    - Which country is this brand's founder a national of?
    - Which country's citizenship does the founder of this company hold?

- id: founder_birthplace
  ask: [founder, birthplace]
  wordings:
    - Where was the founder of this brand born?
    - What is the birthplace of this company's founder?
    - In which place was this brand's founder born?
    - Where was this company's founder born?

- id: parent_country
  ask: [parent, country]
  wordings:
    - Which country is this brand's parent company from?
    - What is the home country of the company that owns this brand?
    - From which country does the parent company of this business come?
    - Which country is the owner of this brand from?

- id: parent_founding_year
  ask: [parent, inception]
  wordings:
    - In which year was this brand's parent company founded?
    - What year was the company that owns this brand established?
    - What is the founding year of the parent company of this business?
    - In what year did this brand's parent company start?

- id: founder_count
  count: founder
  wordings:
    - How many founders does this brand have?
    - How many people founded this business?
    - By how many people was this company founded?
    - What is the number of founders of this company?

- id: is_from_country
  verify: country
  wordings:
    - "Is this {value:a-demonym} brand?"
    - "Does this brand come from {value}?"
    - "Is this company {value:demonym}?"
    - "Is {value} the home country of this business?"

- id: is_of_type
  verify: type
  wordings:
    - "Is this {value:a-lower}?"
    - "Is this business {value:a-lower}?"
    - "Does this sign belong to {value:a-lower}?"
    - "Would you call this business {value:a-lower}?"

- id: sells
  verify: product
  wordings:
    - "Can I get {value:lower} here?"
    - "Does this business sell {value:lower}?"
    - "Can I buy {value:lower} from this brand?"
    - "Does it sell {value:lower}?"

- id: sells_fuel
  verify: product
  value: fuel
  wordings:
    - Can I get fuel here?
    - Can I fill up my car here?
    - Does this business sell fuel?
    - Could I refuel my car here?

- id: is_from_year
  verify: inception
  wordings:
    - "Was this brand founded in {value}?"
    - "Was this business established in {value}?"
    - "Did this company start in {value}?"
    - "Is {value} the founding year of this brand?"

- id: is_before_year
  compare: inception
  direction: below
  wordings:
    - "Was this brand founded before {value}?"
    - "Was this business established before {value}?"
    - "Did this company start earlier than {value}?"
    - "Does this brand date from before {value}?"

- id: is_after_year
  compare: inception
  direction: above
  wordings:
    - "Was this brand founded after {value}?"
    - "Was this business established after {value}?"
    - "Did this company start later than {value}?"
    - "Does this brand date from after {value}?"

- id: is_older_than_brand
  compare: inception
  direction: below
  against: anchor
  wordings:
    - "Was this brand founded earlier than {value}?"
    - "Is this business older than {value}?"
    - "Was this company established before {value} was?"
    - "Does this brand go back further than {value}?"
