# The domain of films, whose titles are printed on posters. docs/domains.md explains every key.
name: movie
anchor: film

relations:
  director: {object: person}
  writer: {object: person}
  cast: {object: person, open_ended: true}
  composer: {object: person}
  genre: {object: genre, open_ended: true}
  release_date: {literal: date}
  country: {object: country}
  language: {object: language}
  runtime: {literal: quantity, unit: minute, single: true}
  production_company: {object: company, open_ended: true}
  series: {object: series}
  # Relations of the anchor's neighbours, for multi-hop questions
  citizenship: {subjects: [person], object: country}
  birth_date: {subjects: [person], literal: date, single: true}
  birthplace: {subjects: [person], object: place, single: true}
  located_in: {subjects: [country], object: place}
  subclass_of: {subjects: [genre, language], object: class}

sources:
  wikidata:
    classes: [Q11424]  # film
    ids: {imdb: P345}
    pictures: [P3383, P154]  # poster, logo; not P18 (image), which is often a photo of the cast without the title
    relations:
      director: P57
      writer: P58
      cast: [P161, P725]  # cast member, voice actor
      composer: P86
      genre: P136
      release_date: P577
      country: P495
      language: P364
      runtime: P2047
      production_company: P272
      series: P179
      citizenship: P27
      birth_date: P569
      birthplace: P19
      located_in: [P131, P17]
      subclass_of: P279
    units:
      runtime: {Q7727: 1, Q25235: 60, Q11574: 0.01666666667}  # minute, hour, second

  imdb:
    title_types: [movie]
    relations:
      director: directors
      writer: writers
      cast: [actor, actress]
      composer: composer
      genre: genres
      release_date: startYear
      runtime: runtimeMinutes
      birth_date: birthYear

  catalogue:
    name: [title, name]
    aliases: [aliases, original_title]
    ids: {imdb: [imdb_id, tconst], wikidata: wikidata_id}
    pictures: [poster_url, image_url, poster]
    identified_by: [release_date, director]
    relations:
      director: [director, directors]
      writer: [writer, writers]
      cast: [cast, actors]
      composer: [composer, composers]
      genre: [genre, genres]
      release_date: [year, release_year, release_date, released]
      country: [country, countries]
      language: [language, languages]
      runtime: runtime
      production_company: production_company
      series: series
    comma_lists: [director, directors, writer, writers, cast, actors, composer, composers,
                  genre, genres, country, countries, language, languages]
    in_name: {release_date: '\s\((1[89]\d\d|20\d\d)\)$'}  # "Toy Story (1995)"

  rdf:
    classes: [schema:Movie, dbo:Film]
    relations:
      director: [schema:director, dbo:director]
      writer: [schema:author, dbo:writer]
      cast: [schema:actor, dbo:starring]
      composer: [schema:musicBy, dbo:musicComposer]
      genre: [schema:genre, dbo:genre]
      release_date: [schema:datePublished, dbo:releaseDate]
      country: [schema:countryOfOrigin, dbo:country]
      language: [schema:inLanguage, dbo:language]
      runtime: schema:duration
      production_company: [schema:productionCompany, dbo:productionCompany]
      series: schema:isPartOf
      citizenship: [schema:nationality, dbo:citizenship]
      birth_date: [schema:birthDate, dbo:birthDate]
      birthplace: [schema:birthPlace, dbo:birthPlace]

demo_pictures: {look: poster, captions: [director]}

people: [person]
languages: [language]
visual_labels: [genre]  # predicted from an image's appearance, and not from its text
vocabularies: [genre, country, language]
synonyms:  # IMDb's genres, and Wikidata's names for them
  - [Sci-Fi, science fiction]
  - [Animation, animated]
  - [Biography, biographical, biopic]
  - [History, historical]
  - [Romance, romantic]
  - [Sport, sports]

name_suffixes:
  film: ['\s\((\d{4}|(\d{4} )?film)\)']
  genre: ['\s(film|movie)']
  series: ['\s(film series|series|franchise|trilogy)']

complete:
  director: {sources: [wikidata, imdb, catalogue, rdf]}
  writer: {sources: imdb}
  release_date: {sources: [wikidata, imdb, catalogue, rdf]}
  genre:
    sources: [imdb]
    fewer_than: 3  # IMDb lists at most three genres, so a list of three may be truncated.
    neighbours:  # A film with one genre of a list often has the others too, so they are never a No.
      - [Crime, Thriller, Mystery, Film-Noir]
      - [Thriller, Horror, Mystery]
      - [Thriller, Action, Adventure]
      - [Adventure, Fantasy, Sci-Fi]
      - [Fantasy, Horror]
      - [Action, Crime, War, Western]
      - [Animation, Family, Fantasy, Adventure, Comedy]
      - [Music, Musical]
      - [Biography, History, Documentary, War]
      - [Drama, Romance, Comedy]
      - [Drama, Biography, History, War, Sport]
      - [Drama, Crime, Thriller, Film-Noir]

broader: [subclass_of, located_in]
families: [series]
family_names:  # IMDb has no series, so match "Toy Story 3", "Mad Max: Fury Road", "Harry Potter and the ..."
  - '^(.{3,}?)(:| - | and the |,? (Part|Chapter|Vol\.) | ([2-9]|I[IVX]I?|VI*)(:|$))'
