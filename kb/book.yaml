# The domain of books, whose titles are printed on covers. docs/domains.md explains every key.
name: book
anchor: book

relations:
  author: {object: person}
  genre: {object: genre, open_ended: true}
  subject: {object: subject, open_ended: true}
  publisher: {object: publisher}
  publication_date: {literal: date}
  language: {object: language}
  pages: {literal: quantity, single: true}
  series: {object: series}
  # Relations of the anchor's neighbours, for multi-hop questions
  citizenship: {subjects: [person], object: country}
  birth_date: {subjects: [person], literal: date, single: true}
  birthplace: {subjects: [person], object: place, single: true}
  located_in: {subjects: [publisher], object: place}
  subclass_of: {subjects: [genre, language], object: class}

sources:
  wikidata:
    classes: [Q7725634, Q571, Q8261]  # literary work, book, novel
    ids: {isbn: [P212, P957], openlibrary: P648}
    pictures: P18  # image
    edition_of: P629
    of_editions: [publisher, pages]
    relations:
      author: [P50, P2093]  # author, author name string
      genre: P136
      subject: P921
      publisher: P123
      publication_date: P577
      language: P407
      pages: P1104
      series: P179
      citizenship: P27
      birth_date: P569
      birthplace: P19
      located_in: [P131, P17]
      subclass_of: P279
    units:
      pages: {Q1069725: 1}  # page

  catalogue:
    name: [title, name, book_title]
    aliases: [aliases, original_title]
    ids:
      isbn: [isbn13, isbn, isbn10]
      asin: asin
      openlibrary: openlibrary_id
      wikidata: wikidata_id
    pictures: [cover_url, image_url, image_url_l, image_url_m]
    identified_by: [author]
    relations:
      author: [author, authors, book_author]
      genre: [genre, genres, category]
      subject: [subject, subjects]
      publisher: publisher
      publication_date: [year, publication_date, publish_date, publication_year, original_publication_year,
                         year_of_publication]
      language: [language, original_language]
      pages: [pages, num_pages, num_of_pages]
      series: series
    comma_lists: [authors, genres, subjects]
    # The columns of the CSV files in uchidalab/book-dataset
    headerless: [asin, file_name, image_url, title, author, category_id, category]

  openlibrary:
    relations:
      author: authors
      genre: genres
      subject: subjects
      publisher: publishers
      publication_date: [first_publish_date, publish_date]
      language: [translated_from, languages]
      pages: number_of_pages
      birth_date: birth_date
    ignored: [Accessible book, Protected DAISY, In library, Lending library, OverDrive, Internet Archive Wishlist,
              Large type books, Open Library Staff Picks, Popular Print Disabled Books]

  rdf:
    classes: [schema:Book, dbo:Book]
    ids: {isbn: [schema:isbn, dbo:isbn]}
    relations:
      author: [schema:author, dbo:author, dcterms:creator]
      genre: [schema:genre, dbo:literaryGenre]
      subject: schema:about
      publisher: [schema:publisher, dbo:publisher, dcterms:publisher]
      publication_date: [schema:datePublished, dbo:publicationDate, dcterms:issued]
      language: [schema:inLanguage, dbo:language]
      pages: [schema:numberOfPages, dbo:numberOfPages]
      series: [schema:isPartOf, dbo:series]
      citizenship: [schema:nationality, dbo:citizenship]
      birth_date: [schema:birthDate, dbo:birthDate]
      birthplace: [schema:birthPlace, dbo:birthPlace]

demo_pictures: {look: cover, captions: [author]}

people: [person]
languages: [language]
visual_labels: [genre]  # predicted from an image's appearance, and not from its text
vocabularies: [genre, subject, language, country]

name_suffixes:
  book:
    - '(\s+(\(([^()]|\([^()]*\))*\)|\[[^\[\]]*\]))+'  # series and edition
    - '(:\s.*|\s-\s.*\s[Ee]dition)'  # subtitle
  series: ['\s(series|trilogy)']

complete:
  author: {sources: [wikidata, catalogue, openlibrary, rdf]}

# A catalogue lists only one of a book's categories, so only an unrelated category can be a No.
exclusive:
  genre:
    groups:
      cooking: {genre: ["Cookbooks, Food & Wine", Food & Drink, Food-Drink, Cooking, Cookery, cookbook]}
      computing: {genre: [Computers & Technology, Computing, Computers]}
      business: {genre: [Business & Money, Business & Economics, Business-Finance-Law, Business, Finance]}
      law: {genre: [Law]}
      medicine: {genre: [Medical Books, Medical, Medicine]}
      engineering: {genre: [Engineering & Transportation, Technology & Engineering, Technology-Engineering]}
      exams: {genre: [Test Preparation, Study Aids]}
      religion: {genre: [Religion & Spirituality, Christian Books & Bibles, Religion]}
      travel: {genre: [Travel, Travel-Holiday-Guides, travel guide]}
      sport: {genre: [Sports & Outdoors, Sports & Recreation, Sport]}
      crafts: {genre: ["Crafts, Hobbies & Home", Crafts & Hobbies, Crafts-Hobbies]}
      romance: {genre: [Romance, romance novel]}
      crime: {genre: ["Mystery, Thriller & Suspense", Crime-Thriller, mystery, thriller, crime fiction, detective fiction]}
      fantasy: {genre: [Science Fiction & Fantasy, Science-Fiction-Fantasy-Horror, science fiction, fantasy]}
      comics: {genre: [Comics & Graphic Novels, Graphic-Novels-Anime-Manga, graphic novel, manga]}
    rules_out:
      cooking: [computing, law, exams, romance, crime, fantasy, comics]
      computing: [cooking, religion, travel, sport, romance, crime]
      business: [romance, crime, fantasy, comics]
      law: [cooking, travel, crafts, romance, fantasy, comics]
      medicine: [travel, crafts, romance, crime, fantasy, comics]
      engineering: [religion, romance, crime, comics]
      exams: [cooking, religion, travel, crafts, romance, crime, fantasy, comics]
      religion: [computing, engineering, exams]
      travel: [computing, law, medicine, exams, fantasy]
      sport: [computing, exams, fantasy]
      crafts: [law, exams, romance, crime]
      romance: [cooking, computing, business, law, medicine, engineering, exams, crafts]
      crime: [computing, business, medicine, engineering, exams, crafts]
      fantasy: [cooking, business, law, medicine, exams, travel]
      comics: [business, law, medicine, engineering, exams]

broader: [subclass_of, located_in]
families: [series]
family_names:
  - '\(([^()#]+?),? (#|Book |Vol\. ?|Volume )\d'  # "Mort (Discworld, #4)", "Mort (Discworld Book 4)"
  # "Black Butler, Vol. 18", "Attack on Titan 12", "Harry Potter and the ..."
  - '^([^()]{3,}?)( - | and the |,? (Part|Book|Vol\.?|Volume) ?\d| \d{1,3}( ?:| \(|$))'
