/**
 * What a column may be called in English, Korean, German, French, Spanish, Portuguese, Italian, Polish, Japanese and
 * Chinese, as `bare` spells it. A name after `>` counts only in a file that has none from before it.
 */
const NAMES = {
  date: `date tradedate tradingdate tradingday pricedate businessdate dt 날짜 일자 거래일 거래일자 기준일 기준일자 년월일 datum
    handelstag seance fecha data 日付 日付け 年月日 日期 交易日期 交易日 > datetime day timestamp 일시 日時 > time unix unixtime
    epoch gmttime localtime t 시간 zeit 时间 時間`,
  time: 'time 시간 시각 zeit uhrzeit heure hora ora czas godzina 時刻 時間 时间',
  open: `open opening openprice openingprice pxopen 시가 eroffnung eroeffnung eroffnungskurs erster ouverture ouv ouvert
    apertura abertura otwarcie 始値 开盘 开盘价 開盤 開盤價 > first premier o`,
  high: `high highprice dayhigh pxhigh highest 고가 hoch tageshoch hochst hochstkurs plushaut haut maximo maxima massimo
    najwyzszy 高値 最高 最高价 最高價 > max maks maximum 高 h`,
  low: `low lowprice daylow pxlow lowest 저가 tief tagestief tiefst tiefstkurs plusbas bas minimo minima najnizszy 安値
    最低 最低价 最低價 > min minimum 低 l`,
  close: `close closing closeprice closingprice closelast pxlast 종가 schluss schlusskurs cloture fermeture cierre
    fechamento fecho chiusura zamkniecie 終値 收盘 收盘价 收盤 收盤價 > last lastprice 현재가 zuletzt letzter dernier ultimo
    ostatnio > price kurs cours precio preco prezzo c`,
  volume: `volume vol sharevolume totalvolume tradedvolume tradingvolume sharestraded pxvolume 거래량 volumen stuck stucke
    volumi wolumen wol 出来高 売買高 成交量 交易量 成交股數 > tickvol tickvolume quantity qty v`,
  adj_close: `adjclose adjustedclose closeadj closeadjusted adjustedclosingprice adjcloseprice adjustedcloseprice 수정종가
    調整後終値 复权收盘价 cierreajustado fechamentoajustado clotureajustee bereinigterschlusskurs > adjusted 수정주가`,
  dividends: `dividends dividend dividendamount divcash cashdividend exdividend 배당금 분배금 dividende dividendo dywidenda
    配当金 > div divamt 배당`,
  splits: 'splits split stocksplits stocksplit splitcoefficient splitfactor splitratio 분할비율',
  symbol: `symbol ticker tickersymbol stocksymbol 종목코드 단축코드 티커 심볼 kurzel symbole simbolo 銘柄コード 股票代码 证券代码
    股票代號 > code stockcode symbols tickers 코드 codigo codice kod コード 代码 > isin 표준코드`,
  name: `name companyname securityname 종목명 회사명 한글종목약명 기업명 nom nombre nome nazwa 銘柄名 名称 股票名称 > company
    security 이름 한글종목명 unternehmen firma societe empresa`,
  sector: `sector gicssector 섹터 업종 업종명 sektor secteur setor settore 業種 セクター 行业 > industry 산업 branche`,
  published_at: `publishedat published publishedutc pubdate publishdate publisheddate publishtime 발행일시 게시일시 작성일시
    > datetime timestamp createdat 일시 日時 > date 날짜 일자 발행일 작성일 datum fecha data 日付 日期 > time 시간 时间`,
  headline: `headline title 제목 헤드라인 기사제목 schlagzeile titel titre titular titulo manchete titolo tytul naglowek 見出し
    タイトル 标题 標題 > headlines text news`,
  source: 'source publisher 언론사 출처 매체 quelle fuente fonte zrodlo 配信元 来源 > provider site',
} as const;

const LONGEST_HEADING = 80;
const BRACKETS = /[([]([^)\]]*)[)\]]/g;
/** A bracket that makes the column another quantity, not the same one in some unit. */
const OTHER_QUANTITY = /%|adj|prev|chg|change|avg|수정|調整|复权|bereinigt|ajust/i;
const SCALES: [RegExp, number][] = [
  [/\b(m|mn|mm|mio|mln|millions?)\b|000[,.' ]?000|백만|百万/i, 1e6],
  [/\b(k|thousands?|tsd|tys)\b|000|천|千/i, 1e3],
  [/\b(b|bn|mrd|billions?)\b/i, 1e9],
  [/만|万/, 1e4],
  [/手/, 100],
];

/** `Split From`, `split_from` and `<SPLITFROM>` are one heading, and so are `Clôture` and `cloture`. */
const bare = (text: string): string =>
  text
    .normalize('NFKD')
    .toLowerCase()
    .replaceAll('ł', 'l')
    .replaceAll('ß', 'ss')
    .replace(/[^\p{L}\p{N}%]/gu, '');

/** The columns that a reader wants. Any others in the file are ignored. */
export interface Layout<Name extends string> {
  required: readonly Name[];
  optional: readonly Name[];
  /** More headings under which a column is found. */
  aliases?: Partial<Record<Name, readonly string[]>>;
}

/** For each column that a row of headings has, the places with its best name. Two places mean a tie. */
export type Matcher<Name extends string> = (cells: readonly string[]) => Map<Name, number[]>;

/** A heading as it stands, and then without its unit or currency. */
function spellings(cell: string): string[] {
  if (cell.length > LONGEST_HEADING) return [];
  const text = cell.normalize('NFKC');
  const unitless = text.replace(BRACKETS, '').replace(/[ _](in )?(usd|krw|eur)"?\s*$/i, '');
  return unitless === text || OTHER_QUANTITY.test(text) ? [bare(text)] : [bare(text), bare(unitless)];
}

export function matcherFor<Name extends string>({ required, optional, aliases }: Layout<Name>): Matcher<Name> {
  const known: Record<string, string | undefined> = NAMES;
  const meanings = new Map<string, [Name, number][]>();
  for (const name of [...required, ...optional]) {
    const tiers = `${name} ${known[name] ?? ''} > ${aliases?.[name]?.join(' ') ?? ''}`.split('>');
    for (const [tier, words] of tiers.entries()) {
      for (const word of new Set(words.match(/\S+/g)?.map(bare))) {
        meanings.set(word, [...(meanings.get(word) ?? []), [name, tier]]);
      }
    }
  }
  return (cells) => {
    const [places, ranks] = [new Map<Name, number[]>(), new Map<Name, number>()];
    for (const [place, cell] of cells.entries()) {
      for (const [stripped, spelling] of spellings(cell).entries()) {
        for (const [name, tier] of meanings.get(spelling) ?? []) {
          // Lower is better: an earlier tier, and within a tier a heading that needed no unit taken off.
          const [rank, best] = [tier * 2 + stripped, ranks.get(name) ?? Number.POSITIVE_INFINITY];
          if (rank === best) places.get(name)?.push(place);
          if (rank >= best) continue;
          places.set(name, [place]);
          ranks.set(name, rank);
        }
      }
    }
    return places;
  };
}

/** What a heading such as `Volume (000s)` multiplies its cells by. */
export function scaleOf(heading: string): number {
  const units = heading.normalize('NFKC').match(BRACKETS)?.join() ?? '';
  return SCALES.find(([pattern]) => pattern.test(units))?.[1] ?? 1;
}
